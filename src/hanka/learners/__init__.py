"""Families of learners, one to a file, and the predictors that they leave behind."""
