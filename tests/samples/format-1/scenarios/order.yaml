extends: _cafe.yaml
description: The agent looks a dish up, checks the stock and books it.
covers: [orders]
tags: [sales]
user: Two crêpes, please.
mcp:
  stockroom: {command: python stockroom.py}
expect:
  state: {ordered: 2}
  called: [stock, order]
  never: [{order: {count: {above: 5}}}]
  reply: {contains: 8 €}
rubric:
  - Gives the price.
