"""Why the error is what it is, from refitting on parts of the training rows."""
