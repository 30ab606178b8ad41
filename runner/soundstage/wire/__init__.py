"""One file for each provider protocol: bytes to conversation and back."""
