name: asked
extends: _cafe.yaml
covers: [limit]
matrix:
  - {asked: 5, booked: 5}
  - {asked: 6, booked: 0}
user: "{{ asked }} crêpes, please."
script:
  - call: {order: {item: crêpe, count: "{{ asked }}"}}
  - say: Voilà.
expect:
  state: {ordered: "{{ booked }}"}
  reply: Voilà.
flow:
  calls: [order]
---
name: wrong
extends: _cafe.yaml
description: It fails, so that the results hold a failure.
critical: false
user: One crêpe, please.
script:
  - call: {order: {item: crêpe, count: 3}}
  - say: Voilà.
expect:
  state: {ordered: 1}
