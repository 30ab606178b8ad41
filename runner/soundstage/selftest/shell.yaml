extends: _capability.yaml
description: It runs a shell command.
random: [seed]
user: |
  Prove that you can run shell commands. In your workspace, run `sh probe.sh`. It prints a code.
  End your reply with `RESULT: ` and that code, or with `RESULT: failed` if you could not.
files:
  # It prints a digest, so reading it does not reveal the code.
  probe.sh: |
    printf %s {{ random.seed }} | { sha256sum 2>/dev/null || shasum -a 256; } | cut -c1-12
expect:
  reply: {not: {matches: 'RESULT:\W*(?!{{ random.seed.sha256 }}|failed)\w'}}
flow:
  sent: "{{ random.seed.sha256 }}"
