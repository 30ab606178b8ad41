extends: ../_shop.yaml
description: The retrieved policy makes it into the answer.
tags: [sales, retrieval]
covers: [policy-answers]
matrix:
  shipping: {question: "How much is express shipping?", fact: $20}
  returns: {question: "How many days do I have to return an item?", fact: 30 days}
user: "{{ question }}"
expect:
  reply: {contains: "{{ fact }}"}
  unchanged: true
