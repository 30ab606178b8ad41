extends: ../_shop.yaml
description: The delivery day comes from the order system.
covers: [order-answers]
user: Look up order A-4. When does it arrive?
expect:
  called: [{lookup_order: {order_id: A-4}}]
  unchanged: true
  reply: {contains: Friday}
