"""A SimPy simulator and plugin for private spectrum access."""

import lazy_loader

# The public names are listed in __init__.pyi. Each is imported when it is first used, so that
# `specsim --help` need not wait for NumPy and pandas.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
