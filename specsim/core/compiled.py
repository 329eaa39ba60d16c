"""Loops that numba compiles when they are first called, so that importing them costs nothing."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar

from specsim.core.code import function_digest

P = ParamSpec("P")
R = TypeVar("R")

_unregistered: list[Callable[..., Any]] = []


def inlined(function: Callable[P, R]) -> Callable[P, R]:
    """Let compiled loops call this function. It stays plain Python for everyone else."""
    _unregistered.append(function)
    return function


def compiled(loop: Callable[P, R]) -> Callable[P, R]:
    """Run this function as machine code, which is kept on disk for the next process."""
    return _lazily(loop, allocates=True)


def compiled_in_place(loop: Callable[P, R]) -> Callable[P, R]:
    """As `compiled`, for a loop that makes no array, and so need not count references to any."""
    return _lazily(loop, allocates=False)


def _lazily(loop: Callable[P, R], allocates: bool) -> Callable[P, R]:
    @wraps(loop)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        result: R = _compile(loop, allocates)(*args, **kwargs)
        return result

    return call


@cache
def _compile(loop: Callable[..., Any], allocates: bool) -> Any:
    from numba import njit
    from numba.extending import register_jitable

    # Unchecked division lets the loops over arms use vector instructions.
    options: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
    while _unregistered:
        register_jitable(forceinline=True, **options)(_unregistered.pop())
    # numba's cache goes by the loop's name and its own file, and misses what the loop calls.
    loop.__qualname__ += f"_{function_digest(loop)[:16]}"
    options["_nrt"] = allocates
    try:
        return njit(loop, cache=True, **options)
    except RuntimeError:  # neither the package's folder nor the user's cache can be written
        return njit(loop, **options)
