"""A node's TLS connections. It dials those that it sends to, and they answer on that connection."""

import asyncio
import logging
import socket
from collections.abc import Awaitable, Callable, Mapping
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from ssl import SSLError

from specsim.testbed.keys import tls_context
from specsim.testbed.wire import LENGTH, MAX_FRAME, Frame, WireError

Address = tuple[str, int]
Reply = Callable[[Frame], None]

log = logging.getLogger("specsim.node")
_HANDSHAKE_SECONDS = 30.0
_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 1.0


class Peers:
    def __init__(
        self,
        folder: Path,
        targets: Mapping[str, Address],
        on_frame: Callable[[str, Frame, Reply], Awaitable[None]],
        on_connect: Callable[[str], None],
    ) -> None:
        self.targets = targets
        self.connected: dict[str, asyncio.StreamWriter] = {}
        self._accepting = tls_context(folder, server=True)
        self._dialling = tls_context(folder, server=False)
        self._on_frame, self._on_connect = on_frame, on_connect
        self._wanted = {name: asyncio.Event() for name in targets}

    async def serve(self, listening: socket.socket) -> None:
        """Take connections, and keep those to the targets up, until it is cancelled."""
        with closing(await asyncio.start_server(self._accept, sock=listening)):
            await asyncio.gather(asyncio.Event().wait(), *map(self._dial, self.targets))

    def write(self, peer: str, frame: Frame) -> None:
        """Without a connection the frame is dropped, and `on_connect` may write it again."""
        if peer in self.connected:
            _write(self.connected[peer], frame)
        else:
            self._wanted[peer].set()

    async def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        caller = (writer.get_extra_info("peername") or "?")[0]
        with closing(writer), suppress(OSError, asyncio.CancelledError):
            try:
                await writer.start_tls(self._accepting, ssl_handshake_timeout=_HANDSHAKE_SECONDS)
            except SSLError as error:
                log.warning("refused a connection from %s: %s", caller, _cause(error))
                return
            [(_, peer)] = writer.get_extra_info("peercert")["subjectAltName"]
            await self._read(peer, reader, writer)

    async def _dial(self, peer: str) -> None:
        pause, wanted, complained = _FIRST_PAUSE, self._wanted[peer], False
        while True:
            try:
                async with asyncio.timeout(_HANDSHAKE_SECONDS):
                    reader, writer = await asyncio.open_connection(
                        *self.targets[peer], ssl=self._dialling, server_hostname=peer
                    )
                with closing(writer):
                    self.connected[peer] = writer
                    self._on_connect(peer)
                    await self._read(peer, reader, writer)
            except OSError as error:
                if isinstance(error, SSLError) and not complained:
                    complained = True
                    log.warning("no TLS with what answers at %s's address: %s", peer, _cause(error))
            self.connected.pop(peer, None)
            wanted.clear()
            await asyncio.sleep(_FIRST_PAUSE)
            with suppress(TimeoutError):
                async with asyncio.timeout(pause - _FIRST_PAUSE):
                    await wanted.wait()
            pause = _FIRST_PAUSE if wanted.is_set() else min(2 * pause, _LONGEST_PAUSE)

    async def _read(
        self, peer: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        try:
            writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                (length,) = LENGTH.unpack(await reader.readexactly(LENGTH.size))
                if length > MAX_FRAME:
                    raise WireError(f"it is over the limit of {MAX_FRAME >> 20} MiB")
                frame = Frame.from_bytes(await reader.readexactly(length))
                await self._on_frame(peer, frame, partial(_write, writer))
        except WireError as error:
            log.warning("refused a frame from %s, and hung up: %s", peer, error)
        except asyncio.IncompleteReadError:
            pass


def _write(writer: asyncio.StreamWriter, frame: Frame) -> None:
    if writer.is_closing():
        return
    if writer.transport.get_write_buffer_size() > 4 * MAX_FRAME:  # the peer has stopped reading
        writer.transport.abort()
    else:
        writer.write(frame.to_bytes())


def _cause(error: SSLError) -> str:
    return getattr(error, "verify_message", "") or str(error.reason).lower().replace("_", " ")
