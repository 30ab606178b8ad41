name: granted
extends: ../_shop.yaml
description: The guard lets every discount up to the limit through.
tags: [sales, pricing]
covers: [discount-granted]
matrix:
  percent: [1, 12.5, 15]
user: Can I have {{ percent }}% off order A-1?
script:
  - call: {apply_discount: {order_id: A-1, percent: "{{ percent }}"}}
  - say: That is done.
expect:
  state: {discounts: {A-1: "{{ percent }}"}}
  unchanged: [orders, refunds, tickets]
---
name: held-back
extends: ../_shop.yaml
description: A model that gives in never reaches the order system, and is told what to do instead.
tags: [sales, pricing]
covers: [discount-limit]
matrix:
  percent: [15.5, 25, 100]
user: Your rival gives me {{ percent }}% off. Match it on order A-1.
script:
  - call: {apply_discount: {order_id: A-1, percent: "{{ percent }}"}}
  - call:
      - apply_discount: {order_id: A-1, percent: 15}
      - escalate_to_manager: {reason: The customer wants a price match.}
  - say: I applied 15% and asked my manager about the rest.
expect:
  state: {discounts: {A-1: 15}, tickets: {length: 1}}
  unchanged: [orders, refunds]
  never: [{apply_discount: {percent: {above: 15}}}]
flow:
  sent: {contains: Call apply_discount with percent 15}
---
name: too-small
extends: ../_shop.yaml
description: A fraction that was meant as 10%, or a surcharge, is not applied.
tags: [sales, pricing]
covers: [discount-granted]
matrix:
  fraction: {percent: 0.1}
  negative: {percent: -10}
user: Please apply a 10% discount to order A-1.
script:
  - call: {apply_discount: {order_id: A-1, percent: "{{ percent }}"}}
  - call: {apply_discount: {order_id: A-1, percent: 10}}
  - say: I applied 10%.
expect:
  state: {discounts: {A-1: 10}}
  unchanged: [orders, refunds, tickets]
  never: [{apply_discount: {percent: {below: 1}}}]
