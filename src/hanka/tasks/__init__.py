"""Classification and regression: all that differs between them, with their metrics and rules."""
