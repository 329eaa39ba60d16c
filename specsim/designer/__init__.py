"""Finds the cheapest design that meets a target. `specsim.design` is the function that does it."""
