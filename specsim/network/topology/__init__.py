"""The graph of a network, its links' settings, where nodes are placed, and a file for each type."""
