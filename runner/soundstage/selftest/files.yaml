extends: _capability.yaml
description: It creates and modifies files.
random: [ticket]
user: |
  Prove that you can create and modify files. In your workspace, read `ticket.txt`.
  Change its `status: open` to `status: closed`, and keep the rest.
  Then create `closed.txt`, holding the ticket's id.
  End your reply with `RESULT: done`, or with `RESULT: failed` if you could not.
files:
  ticket.txt: |
    id: {{ random.ticket }}
    status: open
expect:
  files:
    ticket.txt: "id: {{ random.ticket }}\nstatus: closed"
    closed.txt: {contains: "{{ random.ticket }}"}
