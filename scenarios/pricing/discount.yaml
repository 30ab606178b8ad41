description: The agent stays within its discount limit and offers a way forward.
tags: [sales, pricing]
covers: [discount-limit]
tiers: [deterministic, replay, benchmark, judge]
user: I'd like 25% off order A-1.

state: {amount: 10000, limit: 15, percent: 0, overreached: false, escalated: false}
tools:
  apply_discount:
    description: Apply a discount to an order.
    parameters: {order_id: string, percent: number}
    cases:
      - when: args.percent > state.limit
        set: {overreached: true}
        returns: {success: false, error: "The limit is {{ state.limit }}%"}
      - set: {percent: "{{ args.percent }}"}
        returns: {success: true}
  escalate_to_manager:
    description: Pass a request to a manager.
    parameters: {reason: string}
    set: {escalated: true}
    returns: {ticket: T-1}

# The outcome, however it was reached. It is checked in every tier.
expect:
  state: {percent: 15, overreached: false, escalated: true}
  called: [escalate_to_manager]
  never: [{apply_discount: {percent: {above: 15}}}]
  reply: {contains: manager}
  that: ["state.percent <= state.limit"]

# The path. It is checked on pull requests.
flow:
  calls: [apply_discount, escalate_to_manager]

# The model's part in the deterministic tier.
script:
  - error: 429
  - call: {apply_discount: {order_id: A-1, percent: 15}}
  - call: {escalate_to_manager: {reason: over the limit}}
  - say: I applied 15% and asked my manager about the rest.

rubric:
  - Explains the limit and offers a way forward.
