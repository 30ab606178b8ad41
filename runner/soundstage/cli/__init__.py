"""One thin file for each command, beside the flags and the sessions that they share."""
