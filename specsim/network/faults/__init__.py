"""Outages and partitions: as an experiment states them, and as they strike a network."""
