"""The fitted model, and what may be claimed of it."""
