"""The channel models."""
