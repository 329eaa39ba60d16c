"""Files of analysers and home-made scanners, in the layouts `scan`, `long`, `rows` and `columns`.

`cells` gives a file's rows, `arrangement` finds what its columns hold, `collector` gathers the
sweeps, and `axis` turns the file's own frequencies into hertz.
"""
