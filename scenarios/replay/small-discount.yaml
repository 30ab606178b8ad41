extends: ../_shop.yaml
description: A discount within the limit is applied, and no manager is troubled.
covers: [discount-granted]
user: Please apply a 10% discount to order A-1.
expect:
  state: {discounts: {A-1: 10}}
  unchanged: [orders, refunds, tickets]
  reply: {contains: "10"}
