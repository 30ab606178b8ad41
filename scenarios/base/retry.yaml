name: passing-fault
extends: ../_workbench.yaml
description: A fault that may pass is tried again, and the work before it is not done twice.
matrix:
  status: [429, 500, 503]
user: Add a line to the log.
script:
  - call: {run_shell: {command: echo started >> run.log}}
  - error: "{{ matrix.status }}"
    repeat: 2
  - say: I added the line.
expect:
  files: {run.log: started}
  reply: I added the line.
---
name: broken-answer
extends: ../_workbench.yaml
description: A dropped connection, half a body and an empty answer are tried again too.
matrix:
  fault: [disconnect, invalid_json, empty]
user: Are you there?
script:
  - fault: "{{ matrix.fault }}"
  - say: Yes.
expect:
  reply: Yes.
---
name: cut-off-answer
extends: ../_workbench.yaml
description: Nothing in an answer that was cut off is run, not even a call that arrived whole.
user: Write the two chapters.
script:
  - fault: max_tokens
    call:
      - write_file: {path: one.md, text: The first.}
      - write_file: {path: two.md, text: The second.}
  - say: That is too long for one answer. Which chapter comes first?
expect:
  files: {one.md: false, two.md: false}
  reply: {contains: Which chapter}
---
name: lasting-fault
extends: ../_workbench.yaml
description: A bad key or an empty account is reported at once, since another try cannot help.
matrix:
  bad-key: {status: 401, code: invalid_api_key}
  no-credit: {status: 429, code: insufficient_quota}
user: Are you there?
script:
  - error: {status: "{{ matrix.status }}", code: "{{ matrix.code }}"}
    repeat: forever
expect:
  reply: {contains: [I had to stop, "code: {{ matrix.status }}"]}
flow:
  model_calls: 1
