"""The shared vocabulary: conversations, trial records, plans and errors. No I/O."""
