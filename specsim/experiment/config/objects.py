"""The objects of NumPy, pandas and the standard library, as an experiment file would have them."""

import os
from contextlib import suppress
from datetime import timedelta
from math import nan
from typing import Any

import numpy as np


def as_builtin(data: Any, keep_labels: bool) -> Any:
    """The items of an array are left as they are. `tolist` would drop their units and masks."""
    if isinstance(data, os.PathLike):
        return os.fspath(data)
    if isinstance(data, np.generic | timedelta):
        return _scalar(data)
    if not hasattr(data, "tolist"):
        return data
    values = data if np.ma.isMaskedArray(data) else np.asarray(data)
    if not values.ndim:
        return nan if np.ma.is_masked(values) else as_builtin(values[()], keep_labels)
    if keep_labels and _has_labels(data):
        return dict(zip(data.index, values, strict=True))
    return list(values)


def _scalar(value: Any) -> Any:
    if isinstance(value, timedelta | np.timedelta64):
        with suppress(TypeError):  # months have no fixed length
            return f"{value / np.timedelta64(1, 's')}s"
    if isinstance(value, np.floating):  # in single precision, 0.1 would become 0.10000000149
        return float(np.format_float_scientific(value))
    return str(value) if value.dtype.kind in "mM" else value.item()


def _has_labels(data: Any) -> bool:
    """Whether it is a pandas Series whose index names its values, and does not just count them."""
    index: Any = getattr(data, "index", None)
    if not getattr(index, "is_unique", False):
        return False
    return bool(index.name or index.dtype.kind not in "iu" or not index.is_monotonic_increasing)
