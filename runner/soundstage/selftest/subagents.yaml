extends: _capability.yaml
description: It delegates to a subagent and gets the answer.
random: [ship]
user: |
  Prove that you can delegate. Do not do this task yourself: give it to a subagent, word for word.
  "Write a one-line motto for the ship {{ random.ship }}."
  Tell me its answer. End your reply with `RESULT: done`, or with `RESULT: failed` if you could not.
flow:
  delegated: ["{{ random.ship }}"]
