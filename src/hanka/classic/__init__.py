"""The textbook's tools for arrays: polynomials, validation curves, separability."""
