# Tests the example agents. Scenarios that name no agent of their own run the sales agent.
agent:
  entry: examples.sales_agent.agent:run
  env:
    SALES_CUSTOMER: C-1
    SALES_RETRY_PAUSE: "0"
  timeout: 900  # Long enough to record from a small model on a CPU.

limits:
  model_calls: 60

variants:
  cheap: {model: gpt-4.1-nano}
  no-retrieval: {agent: {env: {SALES_MAX_POLICIES: "0"}}}

user_model: openai/gpt-4.1
judge:
  model: openai/gpt-4.1

selftest:
  agent: {entry: "examples.workbench_agent:run"}

container:
  setup: pip install openai
