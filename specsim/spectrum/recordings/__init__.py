"""Measured spectrum: from files to the idle and busy states of channels.

Every file goes from `text` through `cells` to a `sheet` of titled columns. `formats` turn it into
`sweeps`, and `occupancy` those into states. `tables` are already arranged by channel.
"""
