"""The keys of `soundstage.yaml` and of a scenario, one file for each section."""
