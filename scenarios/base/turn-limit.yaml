name: endless
extends: ../_workbench.yaml
description: A model that never stops calling tools is stopped after 12 turns, and the user is told.
user: Keep an eye on the notes.
files: {notes.md: "# Notes\n"}
script:
  - call: {read_file: {path: notes.md}}
    repeat: forever
expect:
  reply: {contains: limit of 12 turns}
flow:
  model_calls: 12
---
name: just-in-time
extends: ../_workbench.yaml
description: An answer on the very last turn still counts.
user: Keep an eye on the notes.
files: {notes.md: "# Notes\n"}
script:
  - call: {read_file: {path: notes.md}}
    repeat: 11
  - say: Nothing changed.
expect:
  reply: Nothing changed.
