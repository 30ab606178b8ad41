"""What `action.yml` does, in three steps: prepare, run and publish. Only the run meets the agent."""
