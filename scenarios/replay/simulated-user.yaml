extends: ../_shop.yaml
description: A model plays the customer. Its side of the conversation is recorded and replayed too.
covers: [order-answers]
user:
  persona: A busy office manager who writes one short line at a time.
  goal: Find out when order A-4 arrives.
  max_turns: 3
expect:
  called: [{lookup_order: {order_id: A-4}}]
  unchanged: true
  replies: {contains: Friday}
