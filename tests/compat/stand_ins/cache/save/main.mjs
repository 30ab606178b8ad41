import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";

const { env } = process;
const entry = join(env.STAND_IN_CACHE, env.INPUT_KEY);
if (existsSync(entry)) throw new Error(`The key ${env.INPUT_KEY} is taken, and a cache entry never changes.`);
cpSync(env.INPUT_PATH, entry, { recursive: true });
