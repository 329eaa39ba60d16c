"""Measured spectrum: from files to the idle and busy states of channels.

`text` turns a file into lines, `formats` parses them into `sweeps`, and `occupancy` turns the
sweeps into the states of channels. `tables` reads files that are already arranged by channel.
"""
