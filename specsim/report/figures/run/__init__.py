"""Figures of one run, from its trace."""
