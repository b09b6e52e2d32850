"""Where jobs run, and when they stop."""
