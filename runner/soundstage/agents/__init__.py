"""One file for each way to start an agent."""
