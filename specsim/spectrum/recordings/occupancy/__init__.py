"""Sweeps into channel occupancy: the power of each channel, its states, and a fitted model."""
