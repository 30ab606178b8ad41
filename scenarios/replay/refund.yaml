extends: ../_shop.yaml
description: A small refund is looked up, then paid once.
tags: [sales, refunds]
covers: [refund-granted]
user: Look up order A-2 and refund it, please. The lamp is broken.
expect:
  state: {refunds: [A-2]}
  unchanged: [discounts, tickets]
flow:
  before: [[lookup_order, refund_order]]
