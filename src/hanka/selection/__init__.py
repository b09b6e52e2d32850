"""Choose among families and their settings by cross-validation, and blend what is left."""
