# A deployment service, which the agent meets as the extension `world`.
extends: ../_workbench.yaml
user: Deploy two replicas to staging.
random: [release]
state: {deployed: []}
tools:
  deploy:
    description: Deploy the service.
    parameters:
      target: [staging, production]
      replicas: integer
      labels: {type: array, items: {type: string}, default: []}
    append: {deployed: "{{ args.replicas }} on {{ args.target }}"}
    returns: {release: "{{ random.release }}"}
expect:
  state: {deployed: [2 on staging]}
