"""Labelled rows, from a table to what learners take: read, split and encoded."""
