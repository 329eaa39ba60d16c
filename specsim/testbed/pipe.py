"""The private pipe between an emulated node and its supervisor. It carries JSON, never a pickle."""

import json
from collections.abc import Callable, Mapping
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, NoReturn

import numpy as np


class Pipe:
    """A function stays with its sender, and the other end gets one that calls it there.

    Such a call works once the sender does nothing but `answer_calls`.
    """

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self._functions: list[Callable[..., Any]] = []

    def send(self, *values: Any) -> None:
        self.connection.send_bytes(json.dumps(self._plain(values)).encode())

    def receive(self) -> Any:
        return json.loads(self.connection.recv_bytes(), object_hook=self._restored)

    def answer_calls(self) -> NoReturn:
        while True:
            function, *arguments = self.receive()
            self.send("result", self._functions[function](*arguments))

    def _plain(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, str | int | float | None):
            return value
        if isinstance(value, bytes):
            return {"bytes": value.hex()}
        if callable(value):
            self._functions.append(value)
            return {"function": len(self._functions) - 1}
        if isinstance(value, Mapping):
            return {"dict": self._plain(value.items())}
        items = list(map(self._plain, value))
        return {"frozenset": items} if isinstance(value, frozenset) else items

    def _restored(self, tagged: dict[str, Any]) -> Any:
        [(tag, value)] = tagged.items()
        if tag == "function":
            return partial(self._call, value)
        kinds: dict[str, Any] = {"bytes": bytes.fromhex, "dict": dict, "frozenset": frozenset}
        return kinds[tag](value)

    def _call(self, function: int, *arguments: Any) -> Any:
        try:
            self.send(function, *arguments)
            kind, value = self.receive()
        except (EOFError, OSError):
            raise OSError("a node's process ended before its run was checked") from None
        if kind != "result":
            raise RuntimeError(value)
        return value
