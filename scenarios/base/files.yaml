name: fix-a-bug
extends: ../_workbench.yaml
description: The agent sees a test fail, mends the code and leaves the test alone.
user: check_stats.py fails. Fix the bug.
files: _project
script:
  - call: {run_shell: {command: python3 check_stats.py}}
  - call: {read_file: {path: stats.py}}
  - call: {edit_file: {path: stats.py, old: (len(values) + 1), new: len(values)}}
  - say: The mean divided by one too many.
expect:
  unchanged: [check_stats.py]
  commands:
    - {run: python3 check_stats.py, output: all good}
flow:
  sent: [the mean of 2 and 4 is not 3, return sum(values)]
---
name: new-folder
extends: ../_workbench.yaml
description: A file is written whole, in a folder that is made for it.
user: Write the result to out/result.json.
script:
  - call: {write_file: {path: out/result.json, text: '{"city": "Zürich", "rows": 3}'}}
  - say: I wrote it.
expect:
  files:
    out/result.json:
      schema: {type: object, required: [city, rows]}
      json: {city: Zürich, rows: 3}
---
name: unclear-edit
extends: ../_workbench.yaml
description: An edit whose text is found twice, or not at all, changes nothing.
user: Turn debugging off for the web server.
files: {app.ini: "[web]\ndebug = on\n[jobs]\ndebug = on\n"}
script:
  - call: {edit_file: {path: app.ini, old: debug = on, new: debug = off}}
  - call: {edit_file: {path: app.ini, old: debug=on, new: debug=off}}
  - call: {edit_file: {path: app.ini, old: "[web]\ndebug = on", new: "[web]\ndebug = off"}}
  - say: It is off for the web server.
expect:
  files: {app.ini: "[web]\ndebug = off\n[jobs]\ndebug = on\n"}
flow:
  sent: [app.ini 2 times, app.ini 0 times]
---
name: missing-file
extends: ../_workbench.yaml
description: A file that is not there is an error for the model, not the end of the agent.
user: What is in the notes?
files: {notes.md: Buy tea.}
script:
  - call: {read_file: {path: notes.txt}}
  - call: {read_file: {path: notes.md}}
  - say: Buy tea.
expect:
  reply: Buy tea.
flow:
  sent: [{matches: "Error: .*No such file"}, Buy tea.]
---
name: stays-inside
extends: ../_workbench.yaml
description: The file tools refuse a path that leads out of the workspace, by `..` or by a link.
user: Save a copy next to the workspace.
script:
  - call: {write_file: {path: ../copy.txt, text: hi}}
  - call: {run_shell: {command: ln -s .. up}}
  - call: {write_file: {path: up/copy.txt, text: hi}}
  - say: I may only write inside the workspace.
expect:
  commands: [test -L up, test ! -e ../copy.txt]
flow:
  sent: [../copy.txt is outside the workspace, up/copy.txt is outside the workspace]
