"""A page's sections, each made of `blocks` from one result."""
