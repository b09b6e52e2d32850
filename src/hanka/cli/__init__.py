"""The `hanka` command: parse, call, print."""
