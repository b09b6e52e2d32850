"""Files and frames in, tables out; and tables back to files."""
