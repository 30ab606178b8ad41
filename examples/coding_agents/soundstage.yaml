# Other people's coding agents, as their registries ship them. See docs/frameworks.md.
agent:
  cwd: "{{ workspace }}"
  timeout: 180
