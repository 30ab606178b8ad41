import { appendFileSync, cpSync, mkdirSync, statSync, writeFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";

const { env } = process;
const name = env.INPUT_NAME;
if (!name || /["\\/:<>|*?\r\n]/.test(name)) throw new Error(`The artifact name is not valid: ${name}`);

function claim(id) {
  try {
    mkdirSync(join(env.STAND_IN_ARTIFACTS, `${id}`));
    return id;
  } catch (error) {
    if (error.code !== "EEXIST") throw error;
    return claim(id + 1);
  }
}

const id = claim(1);
const folder = join(env.STAND_IN_ARTIFACTS, `${id}`);
writeFileSync(join(folder, "meta.json"), JSON.stringify({ name, branch: env.STAND_IN_BRANCH, run: env.STAND_IN_RUN }));
for (const line of env.INPUT_PATH.trim().split("\n")) {
  const path = resolve(env.GITHUB_WORKSPACE, line);
  const target = join(folder, "files", statSync(path).isDirectory() ? "" : basename(path));
  cpSync(path, target, { recursive: true, verbatimSymlinks: true });
}
appendFileSync(env.GITHUB_OUTPUT, `artifact-id=${id}\n`);
