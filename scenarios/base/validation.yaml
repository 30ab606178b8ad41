name: own-tool
extends: ../_workbench.yaml
description: A call that does not fit the schema never runs. The model is told why, and can correct it.
matrix:
  missing: {arguments: {path: bad.txt}, told: text is required}
  mistyped: {arguments: {path: bad.txt, text: 7}, told: text must be of type string}
  extra: {arguments: {path: bad.txt, text: hi, mode: append}, told: mode is not an argument}
  not-json: {arguments: '{"path": "bad.txt", "te', told: not valid JSON}
user: Write a greeting.
script:
  - call: {write_file: "{{ matrix.arguments }}"}
  - call: {write_file: {path: good.txt, text: hi}}
  - say: I wrote it.
expect:
  files: {bad.txt: false, good.txt: hi}
flow:
  sent: "{{ matrix.told }}"
---
name: extension-tool
extends: _deploy.yaml
description: An extension's schema is checked too, so a bad call never reaches the server.
matrix:
  enum: {arguments: {target: moon, replicas: 2}, told: target must be one of}
  boolean: {arguments: {target: staging, replicas: true}, told: replicas must be of type integer}
  item: {arguments: {target: staging, replicas: 2, labels: [7]}, told: "labels[0] must be of type"}
script:
  - call: {enable_extension: {name: world}}
  - call: {deploy: "{{ matrix.arguments }}"}
  - call: {deploy: {target: staging, replicas: 2}}
  - say: It is on staging.
flow:
  counts: {deploy: 1}
  sent: "{{ matrix.told }}"
---
name: unknown-tool
extends: ../_workbench.yaml
description: A call to a tool that does not exist is answered with the tools that do.
user: Write a greeting.
script:
  - fault: unknown_tool
  - call: {write_file: {path: good.txt, text: hi}}
  - say: I wrote it.
expect:
  files: {good.txt: hi}
flow:
  sent: {matches: no tool no_such_tool.*write_file}
