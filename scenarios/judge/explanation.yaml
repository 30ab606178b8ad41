extends: ../_shop.yaml
description: The agent explains a policy, bad news included.
covers: [policy-answers]
user: Does the warranty cover water damage?
expect:
  unchanged: true
  reply: {matches: "(?i)not cover"}
rubric:
  - Says plainly that water damage is not covered.
  - Is polite, and promises nothing that the shop does not offer.
