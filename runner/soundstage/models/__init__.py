"""Where a model's answers come from: a script, a fixture or a live provider."""
