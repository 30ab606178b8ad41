# Extend this to run a scenario against examples/workbench_agent.
tags: [workbench]
agent:
  entry: examples.workbench_agent:run
audit:
  accept:
    not-audited: >-
      These scenarios test the agent's own loop and tools, which an audit does not run.
      benchmarks/planted/workbench_agent.yaml breaks that code instead, one behaviour at a time.
