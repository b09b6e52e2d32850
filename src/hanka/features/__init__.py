"""Typed columns in, arrays out. Nothing here sees a label."""
