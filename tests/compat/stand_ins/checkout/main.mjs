import { execFileSync } from "node:child_process";
import { appendFileSync } from "node:fs";

const { env } = process;
const git = (...words) => execFileSync("git", words, { cwd: env.GITHUB_WORKSPACE, encoding: "utf8" }).trim();

git("init", "--quiet", "--initial-branch=none");
git("remote", "add", "origin", env.STAND_IN_REMOTE);
git("fetch", "--quiet", "origin", env.INPUT_REF || env.STAND_IN_BRANCH);
git("checkout", "--quiet", "FETCH_HEAD");
appendFileSync(env.GITHUB_OUTPUT, `commit=${git("rev-parse", "HEAD")}\n`);
