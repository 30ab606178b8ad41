"""A sales support agent on the `openai` SDK. It knows nothing of Soundstage."""
