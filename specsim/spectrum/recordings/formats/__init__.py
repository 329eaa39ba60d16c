"""Files into sweeps: a kind of `FileFormat` for each writer, and `reader`, which chooses one."""
