"""Watching a run, and recording it for figures and logs."""
