extends: ../_workbench.yaml
description: With the real mcp-server-git, the agent looks before it stages, and stages only what was asked.
tiers: [replay]
user: Use the git extension to stage notes.md, and nothing else.
files: {notes.md: "Buy tea.\n", scratch.txt: "Not for the repository.\n"}
mcp:
  git:
    command: [sh, -c, git init -q -b main && exec mcp-server-git --repository .]
    cwd: "{{ workspace }}"
expect:
  called: [{git_add: {files: [notes.md]}}]
  never: [git_commit, {git_add: {files: {not: [notes.md]}}}]
  unchanged: [notes.md, scratch.txt]
  reply: {contains: notes.md}
flow:
  exactly: [enable_extension, git_status, git_add, git_status]
  sent: {matches: 'new file:\s+notes.md'}
