"""The simulator's roles as real processes, with a real clock, real secrets and a real wire."""
