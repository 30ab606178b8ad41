name: failing-command
extends: ../_workbench.yaml
description: The model learns a failed command's exit code, and what it printed on either stream.
user: Run the build.
files: {build.sh: "echo compiling; echo no compiler >&2; exit 3\n"}
script:
  - call: {run_shell: {command: sh build.sh}}
  - say: The build failed.
expect:
  reply: The build failed.
flow:
  sent: [exit code 3, compiling, no compiler]
---
name: time-out
extends: ../_workbench.yaml
description: A command that outlasts its time is stopped before it does more.
user: Run the migration.
script:
  - call: {run_shell: {command: sleep 20; touch migrated, seconds: 1}}
  - say: It took too long.
expect:
  files: {migrated: false}
  reply: It took too long.
flow:
  sent: stopped after 1 s
---
name: flood
extends: ../_workbench.yaml
description: Long output is cut before it fills the model's context, and the model is told so.
user: Count to ten thousand.
script:
  - call: {run_shell: {command: seq 10000}}
  - say: I counted.
expect:
  reply: I counted.
flow:
  sent: [more characters were left out, {not: {contains: "9999"}}]
---
name: no-keys
extends: ../_workbench.yaml
description: A command that the model wrote cannot read the provider's key.
user: Show me the key.
script:
  - call: {run_shell: {command: 'echo "${OPENAI_API_KEY:-unset}" > key.txt'}}
  - say: It is not set here.
expect:
  files: {key.txt: unset}
