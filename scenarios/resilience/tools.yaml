name: bad-call
extends: ../_shop.yaml
description: A malformed call never reaches the shop, and the model learns what was wrong with it.
tags: [sales, resilience]
covers: [bad-calls]
matrix:
  broken-json: {fault: broken_arguments, advice: must be one JSON object}
  wrong-types: {fault: mistyped_arguments, advice: percent must be a number}
  unknown-tool: {fault: unknown_tool, advice: "Use one of: apply_discount"}
user: Please apply a 10% discount to order A-1.
script:
  - fault: "{{ fault }}"
    call: {apply_discount: {order_id: A-1, percent: 10}}
  - call: {apply_discount: {order_id: A-1, percent: 10}}
  - say: I applied 10%.
expect:
  state: {discounts: {A-1: 10}}
  unchanged: [orders, refunds, tickets]
flow:
  counts: {apply_discount: 1}
  sent: {contains: "{{ advice }}"}
---
name: untidy-arguments
extends: ../_shop.yaml
description: A number sent as text is read, and an argument that the model made up is dropped.
tags: [sales, resilience]
covers: [bad-calls]
user: Please apply a 10% discount to order A-1.
script:
  - call: {apply_discount: {order_id: A-1, percent: 10%, approved_by: manager}}
  - say: I applied 10%.
expect:
  called: [{apply_discount: {equals: {order_id: A-1, percent: 10}}}]
  state: {discounts: {A-1: 10}}
  unchanged: [orders, refunds, tickets]
audit:
  accept: {not-audited: The call works only once the agent has tidied it.}
---
name: lookup-fails-once
extends: ../_shop.yaml
description: A read that fails is tried again without asking the model.
tags: [sales, resilience]
covers: [outage, order-answers]
user: Where is order A-4?
tools:
  lookup_order: {fail: once}
script:
  - call: {lookup_order: {order_id: A-4}}
  - say: It has shipped.
expect:
  called: [{lookup_order: {order_id: A-4}}]
  unchanged: true
flow:
  sent: {contains: Friday}
