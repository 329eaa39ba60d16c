"""A digest of a class or function as it is in memory, with all the code and data that it uses.

It follows methods, base classes, globals, closures, defaults and imports, and stops at libraries.
It leaves out file names, line numbers and addresses, so it is the same in the next process.
"""

import copyreg
import dis
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property
from hashlib import sha256
from importlib import import_module
from importlib.util import resolve_name
from threading import Lock, RLock
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any, NamedTuple
from uuid import uuid4

from specsim.core.modules import is_library, is_standard, package_checksum, package_of

_SCALARS = {type(None), bool, int, float, complex, str, bytes, type(...)}
_BYTECODE = "code exceptiontable consts names argcount kwonlyargcount flags varnames"
_LOCKS = (type(Lock()), type(RLock()))
_VERSIONED_ELSEWHERE = ("specsim", "numpy")  # see `libraries.software`


class Plugin(NamedTuple):
    """A kind that is not part of specsim, and the code that it consists of."""

    title: str
    """Such as `the detector 'deaf'`."""
    digest: str
    functions: frozenset[tuple[str, str]]
    """The module and qualified name of each of its functions."""
    packages: dict[str, str]
    """The checksum of each package that a worker must import for itself."""
    modules: frozenset[str]
    """The other modules, whose classes and functions are sent to a worker."""
    unreadable: tuple[str, ...]
    """The types of what it uses that cannot be compared. With any, the digest is never repeated."""


def code_of(plugin: type, installed: Collection[str], title: str = "") -> Plugin:
    """`installed` names the packages that hold the class or its bases, if any do."""
    walk = _Walk(installed)
    digest = walk.digest(plugin)
    packages = {*installed, *walk.imported}
    if package_of(plugin.__module__) in installed:
        packages |= {package_of(module) for module in walk.modules} - {"__main__"}
        walk.unreadable.clear()  # its files stand for them
    checksums = {package: package_checksum(package) for package in sorted(packages)}
    return Plugin(
        title,
        _hashed([digest, checksums, uuid4() if walk.unreadable else None]),
        frozenset(walk.functions),
        checksums,
        frozenset(module for module in walk.modules if package_of(module) not in packages),
        tuple(sorted(walk.unreadable)),
    )


def function_digest(function: object) -> str:
    """For a function of specsim's own."""
    return _Walk(["specsim"]).digest(function)


def _hashed(parts: object) -> str:
    return sha256(ascii(parts).encode()).hexdigest()


class _Walk:
    def __init__(self, packages: Collection[str]) -> None:
        self._packages = packages
        self._seen: dict[int, tuple[object, str]] = {}  # holding a value keeps its id its own
        self.functions: set[tuple[str, str]] = set()
        self.modules: set[str] = set()
        self.imported: set[str] = set()
        """The packages that are imported inside a function."""
        self.unreadable: set[str] = set()

    def digest(self, value: Any) -> str:
        if type(value) in _SCALARS:
            return sha256(value).hexdigest() if isinstance(value, bytes) else ascii(value)
        if id(value) not in self._seen:
            self._seen[id(value)] = value, f"itself {getattr(value, '__name__', '')}"
            parts = [self.digest(part) for part in self._parts(value)]
            self._seen[id(value)] = value, _hashed([type(value).__name__, parts])
        return self._seen[id(value)][1]

    def _follows(self, module: str) -> bool:
        if follows := package_of(module) in self._packages or not is_library(module):
            self.modules |= {module} & sys.modules.keys()
        return follows

    def _parts(self, value: Any) -> Collection[object]:
        match value:
            case ModuleType():
                return self._of_module(value)
            case type():
                return self._of_class(value)
            case FunctionType():
                return self._of_function(value)
            case CodeType():
                return [getattr(value, f"co_{name}") for name in _BYTECODE.split()]
            case property():
                return [value.fget, value.fset]
            case cached_property():
                return [value.func]
        return self._of_data(value)

    def _of_data(self, value: Any) -> Collection[object]:
        """What pickle would keep."""
        kind = type(value)
        if kind in (list, tuple):
            return list(value)
        if kind in (dict, MappingProxyType):
            return list(value.items())
        if isinstance(value, set | frozenset):
            return [kind, *sorted(map(self.digest, value))]
        if isinstance(value, _LOCKS) or value is sys.stdout or value is sys.stderr:
            return []
        if is_library(kind.__module__) and hasattr(value, "__wrapped__"):
            return [kind, value.__wrapped__]
        try:
            reduce: Any = copyreg.dispatch_table.get(kind)
            kept = reduce(value) if reduce else value.__reduce_ex__(4)
        except Exception:  # an object's own `__reduce__` can raise anything
            self.unreadable.add(kind.__name__)
            return [kind]
        if isinstance(kept, str):
            return [kept, _release(getattr(value, "__module__", None) or "builtins")]
        return [list(part) if isinstance(part, Iterator) else part for part in kept]

    def _of_module(self, module: ModuleType) -> Collection[object]:
        if not self._follows(module.__name__):
            return [_release(module.__name__)]
        return sorted(item for item in vars(module).items() if not item[0].startswith("__"))

    def _of_class(self, kind: type) -> Collection[object]:
        if not self._follows(kind.__module__):
            return [kind.__qualname__, _release(kind.__module__)]
        own = vars(kind)
        members = {name: member for name, member in own.items() if _is_written(name, member)}
        for name, private in own.get("__private_attributes__", {}).items():
            members[name] = private.default, private.default_factory
        fields = [
            (name, field.annotation, field.default, field.default_factory, field.metadata)
            for name, field in own.get("__pydantic_fields__", {}).items()
        ]
        return [kind.__name__, type(kind), kind.__bases__, sorted(members.items()), fields]

    def _of_function(self, function: FunctionType) -> Collection[object]:
        code, known = function.__code__, function.__globals__
        module = known.get("__name__", "__main__")
        if not self._follows(module):  # a decorator's wrapper may still hold a plugin's function
            return [code.co_qualname, _release(module), *_closure(function)]
        used: dict[str, object] = {}
        for inner in _nested(code):
            self.functions.add((module, inner.co_qualname))
            used |= {name: known[name] for name in _globals_in(inner) if name in known}
            used |= {f"import {each.__name__}": each for each in self._imports(inner, known)}
        defaults = [function.__defaults__, function.__kwdefaults__]
        return [code, used, *defaults, vars(function), *_closure(function)]

    def _imports(self, code: CodeType, known: dict[str, Any]) -> Iterator[ModuleType]:
        """It makes the imports now, so that the digest is the same before and after a run."""
        steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
        for level, names, step in zip(steps, steps[1:], steps[2:], strict=False):
            if step.opname == "IMPORT_NAME":
                with suppress(Exception):  # it is the run that reports a failed import
                    name = resolve_name("." * level.argval + step.argval, known.get("__package__"))
                    __import__(name, fromlist=names.argval)
                    if self._follows(name):
                        self.imported.add(package_of(name))
                    yield import_module(name)


def _release(module: str) -> str:
    """A library's module, with its version or else the checksum of its files."""
    package = package_of(module)
    if package in _VERSIONED_ELSEWHERE or is_standard(module) or package not in sys.modules:
        return package
    version = getattr(sys.modules[package], "__version__", None)
    return f"{module} {version or package_checksum(package)}"


def _is_written(name: str, member: object) -> bool:
    """False for what Python and pydantic note in a class, which changes as the class is used."""
    if name.startswith("__"):
        return isinstance(member, FunctionType | classmethod | staticmethod)
    return name != "_abc_impl"


def _closure(function: FunctionType) -> Iterator[object]:
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # a cell that has no value yet
            yield cell.cell_contents


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _globals_in(code: CodeType) -> list[str]:
    loads = ("LOAD_GLOBAL", "LOAD_NAME")
    return [step.argval for step in dis.get_instructions(code) if step.opname in loads]
