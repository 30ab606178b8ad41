format: 1
agent:
  entry: agent:run
  timeout: 240
variants:
  small: {model: small-model}
services:
  search:
    url: ${SEARCH_ORIGIN}
    env: SEARCH_URL
judge:
  model: openai/judge-model
prices:
  test-model: {input: 0.5, output: 1}
  judge-model: {input: 0.5, output: 1}
