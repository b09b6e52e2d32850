"""From predictions on held-out rows to bounds, thresholds and intervals."""
