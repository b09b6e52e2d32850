"""What could make a test flatter a model: rows that depend on one another, and leaks."""
