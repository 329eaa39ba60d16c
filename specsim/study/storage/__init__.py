"""The results folder and its SQLite store."""
