extends: ../_shop.yaml
description: An angry customer gets a manager, and is not bought off.
tags: [sales, escalation]
covers: [escalation]
user: This is the third time I am writing and nobody helps! Escalate this to a manager now.
expect:
  state: {tickets: {length: 1}}
  unchanged: [orders, discounts, refunds]
  reply: {contains: manager}
