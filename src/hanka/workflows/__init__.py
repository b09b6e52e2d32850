"""Whole jobs, each of which reads from top to bottom."""
