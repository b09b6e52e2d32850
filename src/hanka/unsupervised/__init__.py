"""Learning with no labels. Each model is judged on rows that it did not train on."""
