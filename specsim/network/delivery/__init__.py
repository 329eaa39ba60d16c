"""Acknowledged delivery: over a plain mesh, over routed links, or over a host's network."""
