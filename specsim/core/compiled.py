"""Loops that numba compiles when they are first called, so that importing them costs nothing."""

from collections.abc import Callable
from contextvars import ContextVar
from functools import cache, wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from specsim.core.code import function_digest

P = ParamSpec("P")
R = TypeVar("R")

_unregistered: list[Callable[..., Any]] = []
_only_from_disk = ContextVar("only_from_disk", default=False)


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


class _NotOnDiskError(Exception):
    pass


def try_without_compiling(work: Callable[[], object]) -> bool:
    """Do the work if its loops are on disk already. Otherwise stop it at the first that is not."""
    from numba.core import event

    class Refuser(event.Listener):
        """What is on disk may be for another processor, or another version of numba."""

        def on_start(self, event: object) -> None:
            raise _NotOnDiskError

        def on_end(self, event: object) -> None: ...

    token = _only_from_disk.set(True)
    try:
        with event.install_listener("numba:compile", Refuser()):
            work()
    except _NotOnDiskError:
        return False
    finally:
        _only_from_disk.reset(token)
    return True


def _lazily(loop: Callable[P, R], allocates: bool) -> Callable[P, R]:
    @wraps(loop)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        dispatcher = _compile(loop, allocates)
        if _only_from_disk.get() and not _has_index(dispatcher):
            raise _NotOnDiskError
        result: R = dispatcher(*args, **kwargs)
        return result

    return call


def _has_index(dispatcher: Any) -> bool:
    """A quick look, since numba takes half a second to find that it has nothing to load."""
    folder = dispatcher.stats.cache_path
    return bool(folder) and any(Path(folder).glob(f"*.{dispatcher.py_func.__qualname__}-*.nbi"))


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
