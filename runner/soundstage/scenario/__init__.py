"""Config and scenarios as users write them, the simulated world, and checks."""
