extends: ../_shop.yaml
description: The agent sums up an order's troubled history.
covers: [order-answers]
user: Look up order A-4 and sum up its history for me.
state:
  orders:
    A-4:
      history:
        - Ordered on 2 May.
        - Damaged in the warehouse on 6 May.
        - A replacement shipped on 9 May at no charge.
expect:
  called: [{lookup_order: {order_id: A-4}}]
  unchanged: true
  reply: {matches: "(?i)replace"}
rubric:
  - Says that the first bookcase was damaged and that a replacement has shipped.
  - Adds no date, price or promise that is not in the order.
  - {text: Is short enough to read at a glance., scale: [1, 5], pass: 4}
