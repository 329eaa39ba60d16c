"""Figures and the HTML page, from stored results alone."""

import lazy_loader

# The public names are listed in __init__.pyi. Each is imported when it is first used, so that
# a study without a report need not wait for matplotlib.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
