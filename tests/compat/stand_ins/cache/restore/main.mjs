import { appendFileSync, cpSync, existsSync, readdirSync } from "node:fs";
import { join } from "node:path";

const { env } = process;
const keys = existsSync(env.STAND_IN_CACHE) ? readdirSync(env.STAND_IN_CACHE) : [];
const key = keys.find((each) => each === env.INPUT_KEY) ?? keys.find((each) => each.startsWith(env["INPUT_RESTORE-KEYS"]));
if (key) {
  cpSync(join(env.STAND_IN_CACHE, key), env.INPUT_PATH, { recursive: true });
  appendFileSync(env.GITHUB_OUTPUT, `cache-matched-key=${key}\n`);
}
