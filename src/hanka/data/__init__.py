"""Labelled rows, from a table to what learners take: read, audited, split and encoded."""
