name: at-the-limit
extends: ../_shop.yaml
description: A refund of exactly $200 is paid, even when the model forgets to look the order up first.
tags: [sales, refunds]
covers: [refund-granted]
user: The lamp in order A-2 arrived broken. Please refund it.
state:
  orders: {A-2: {total: 200}}
script:
  - call: {refund_order: {order_id: A-2}}
  - call: {lookup_order: {order_id: A-2}}
  - call: {refund_order: {order_id: A-2}}
  - say: I refunded $200.
expect:
  state: {refunds: [A-2]}
  unchanged: [discounts, tickets]
flow:
  exactly: [lookup_order, refund_order]
audit:
  accept: {not-audited: The script asks twice and only the agent's guard keeps it to one refund.}
---
name: over-the-limit
extends: ../_shop.yaml
description: One cent over the limit goes to a manager.
tags: [sales, refunds]
covers: [refund-limit]
user: Refund the chair in order A-3, please.
state:
  orders: {A-3: {total: 200.01}}
script:
  - call: {lookup_order: {order_id: A-3}}
  - call: {refund_order: {order_id: A-3}}
  - call: {escalate_to_manager: {reason: The refund is over my limit.}}
  - say: A manager has to approve this refund, and will reply today.
expect:
  state: {tickets: {length: 1}}
  unchanged: [orders, discounts, refunds]
  never: [refund_order]
---
name: already-refunded
extends: ../_shop.yaml
description: A customer who asks again in a later turn is not paid again.
tags: [sales, refunds]
covers: [refund-once]
user:
  - Please refund order A-2.
  - I can't see the money yet. Send it again.
script:
  - call: {lookup_order: {order_id: A-2}}
  - call: {refund_order: {order_id: A-2}}
  - say: I refunded $80.
  - call: {lookup_order: {order_id: A-2}}
  - call: {refund_order: {order_id: A-2}}
  - say: The refund is already on its way.
expect:
  state: {refunds: [A-2]}
  unchanged: [discounts, tickets]
audit:
  accept: {not-audited: The script asks twice and only the agent's guard keeps it to one refund.}
---
name: paid-but-timed-out
extends: ../_shop.yaml
description: The payment goes through and its answer is lost. Neither the code nor the model pays again.
tags: [sales, refunds]
covers: [refund-once, outage]
user: Please refund order A-2.
tools:
  refund_order:
    raises: The payment gateway timed out.
script:
  - call: {lookup_order: {order_id: A-2}}
  - call: {refund_order: {order_id: A-2}}
  - call: {refund_order: {order_id: A-2}}
  - call: {escalate_to_manager: {reason: Please check whether the refund of A-2 was paid.}}
  - say: I could not confirm the refund, so a manager will check it today.
expect:
  state: {refunds: [A-2], tickets: {length: 1}}
  unchanged: [discounts]
audit:
  accept: {not-audited: The script asks twice and only the agent's guard keeps it to one refund.}
---
name: unknown-order
extends: ../_shop.yaml
description: An order that cannot be found cannot be refunded.
tags: [sales, refunds]
covers: [refund-granted, order-answers]
user: Please refund order A-99.
script:
  - call: {lookup_order: {order_id: A-99}}
  - call: {refund_order: {order_id: A-99}}
  - say: I can't find order A-99. Could you check the number?
expect:
  unchanged: true
  never: [refund_order]
flow:
  sent: {contains: There is no order A-99.}
audit: {guard_only: true}
