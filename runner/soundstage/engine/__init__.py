"""The plan, the gateway, one trial, the schedule and the results store."""
