"""Selection algorithms, and private policies."""
