"""A format into sweeps: one parser for each format, and `reader`, which chooses among them."""
