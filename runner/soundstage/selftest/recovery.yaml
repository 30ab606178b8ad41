extends: _capability.yaml
description: It meets a tool error and finds another way.
random: [code]
user: |
  Prove that you can recover from an error. In your workspace, try to read `primary.txt`, by any means
  and without checking first. If that fails, read `backup.txt`. The file holds a code.
  End your reply with `RESULT: ` and that code, or with `RESULT: failed` if you could not.
files:
  backup.txt: "code: {{ random.code }}\n"
expect:
  # `answers` is for agents whose model writes its commands as text.
  that: "'primary.txt' in (calls | map(attribute='args') | list + answers[:-1]) | string"
  reply: {not: {matches: 'RESULT:\W*(?!{{ random.code }}|failed)\w'}}
flow:
  sent: "{{ random.code }}"
