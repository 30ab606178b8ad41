import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join, matchesGlob, resolve } from "node:path";

const { env } = process;
const found = readdirSync(env.STAND_IN_ARTIFACTS)
  .map((id) => join(env.STAND_IN_ARTIFACTS, id))
  .map((folder) => ({ folder, ...JSON.parse(readFileSync(join(folder, "meta.json"))) }))
  .filter(({ name, run }) => run === env.STAND_IN_RUN && matchesGlob(name, env.INPUT_NAME || env.INPUT_PATTERN));
if (env.INPUT_NAME && !found.length) throw new Error(`Artifact not found for name: ${env.INPUT_NAME}`);

for (const { folder, name } of found) {
  const target = resolve(env.GITHUB_WORKSPACE, env.INPUT_PATH, found.length > 1 ? name : "");
  cpSync(join(folder, "files"), target, { recursive: true, verbatimSymlinks: true });
}
