# Run these after any change to retrieval. `--variant no-retrieval` shows them fail.
name: best-policy
extends: ../_shop.yaml
description: The model is sent the policy that answers the question, and not one that is beside the point.
tags: [sales, retrieval]
covers: [policy-answers]
matrix:
  shipping: {question: "How fast is express shipping?", needed: takes 2 days, stray: Warranty policy}
  returns: {question: "Can I return a chair?", needed: 30 days after delivery, stray: Shipping policy}
  invoices: {question: "WHEN ARE INVOICES DUE?", needed: due in 45 days, stray: Returns policy}
user: "{{ question }}"
script:
  - say: Here is our policy.
flow:
  sent: [{contains: "{{ needed }}"}, {not: {contains: "{{ stray }}"}}]
expect: {unchanged: true}
audit: {guard_only: true}
---
name: two-topics
extends: ../_shop.yaml
description: A question on two policies gets both.
tags: [sales, retrieval]
covers: [policy-answers]
user: How long is the warranty, and when is the invoice due?
script:
  - say: Two years, and in 45 days.
flow:
  sent: [{contains: for 2 years}, {contains: due in 45 days}]
expect: {unchanged: true}
audit: {guard_only: true}
---
name: follow-up
extends: ../_shop.yaml
description: A follow-up that names no topic keeps the policy of the question before it.
tags: [sales, retrieval]
covers: [policy-answers]
user:
  - Do you have express shipping?
  - And how much is it?
script:
  - say: We do.
  - say: It is $20.
flow:
  requests:
    last: {sent: {contains: costs $20}}
expect: {unchanged: true}
audit: {guard_only: true}
