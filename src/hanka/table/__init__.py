"""Files and frames in, typed columns out: finding the table, and the meaning of each column."""
