"""The machine: processes, files, redaction and Docker."""
