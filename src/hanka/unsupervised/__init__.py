"""Learning with no labels, or only rewards. Each is judged on what it did not train on."""
