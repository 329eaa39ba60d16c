"""A run with `use`: networks that transmit, vacate and select again, on one spectrum."""
