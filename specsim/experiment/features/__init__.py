"""One class for each feature, with its keys, its checks and its notes.

A feature derives from those whose settings it reads, and extends `check` and `_notes`.
"""
