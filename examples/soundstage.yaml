# One scenario, eight agents: soundstage run --variant langgraph
agent:
  entry: openai_agent:run

variants:
  openai:
    agent: {entry: "openai_agent:run"}
  anthropic:
    agent:
      command: python anthropic_agent.py
      env: {CRM_URL: "{{ tools_url }}"}
  google-genai:
    agent: {entry: "gemini_agent:run"}
  openai-agents:
    agent:
      entry: agents_sdk_agent:run
      env: {CRM_MCP_URL: "{{ mcp_url }}"}
  langgraph:
    agent:
      entry: langgraph_agent:run
      patch:
        apply_discount: langgraph_agent:apply_discount
        escalate_to_manager: langgraph_agent:escalate_to_manager
  pydantic-ai:
    agent:
      entry: pydantic_ai_agent:run
      env: {CRM_MCP_URL: "{{ mcp_url }}"}
  litellm:
    agent: {entry: "litellm_agent:run"}
  vercel-ai:
    agent:
      url: http://127.0.0.1:{{ port }}/api/chat
      start: node vercel_agent/server.ts
      protocol: ai-sdk
      env: {CRM_URL: "{{ tools_url }}"}
