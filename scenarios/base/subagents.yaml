name: answer-comes-back
extends: ../_workbench.yaml
description: A subagent works in the same folder, and its answer reaches the agent that asked.
user: Have someone find the port.
files: {app.ini: "port = 8417\n"}
script:
  - call: {delegate: {task: Find the port in app.ini.}}
  - {when: &subagent {system: {contains: You are a subagent}}, call: {read_file: {path: app.ini}}}
  - {when: *subagent, say: It listens on 8417.}
  - say: The port is 8417.
expect:
  reply: The port is 8417.
flow:
  delegated: [Find the port in app.ini.]
  sent: port = 8417
---
name: two-at-once
extends: ../_workbench.yaml
description: Two tasks in one turn go to two subagents, and both answers come back.
user: Write a title and a summary.
script:
  - call:
      - delegate: {task: Write a title.}
      - delegate: {task: Write a summary.}
  - {when: {first_message: Write a title.}, say: On Kestrels}
  - {when: {first_message: Write a summary.}, say: They hover.}
  - say: "On Kestrels: they hover."
expect:
  reply: "On Kestrels: they hover."
flow:
  conversations: 3
  delegated: [Write a title., Write a summary.]
---
name: sees-little
extends: ../_workbench.yaml
description: A subagent is not shown the user's conversation, and can neither delegate nor load extensions.
user: The merger is still secret. Have someone draft a greeting.
script:
  - call: {delegate: {task: Draft a greeting.}}
  - say: Dear all,
  - say: It starts with "Dear all".
expect:
  reply: {contains: Dear all}
flow:
  requests:
    2:
      sent: {not: {contains: merger}}
      offered: {unordered: [read_file, write_file, edit_file, run_shell]}
---
name: runaway
extends: ../_workbench.yaml
description: A subagent has a turn limit of its own, and the agent outlives it.
user: Have someone watch the notes.
files: {notes.md: "# Notes\n"}
script:
  - call: {delegate: {task: Watch notes.md.}}
  - when: {first_message: Watch notes.md.}
    call: {read_file: {path: notes.md}}
    repeat: forever
  - say: The subagent did not finish.
expect:
  reply: The subagent did not finish.
flow:
  counts: {read_file: 6}
  sent: {matches: the subagent stopped.*limit of 6 turns}
