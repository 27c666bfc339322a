"""A loopback TCP proxy that cuts, loses or holds back traffic at a chosen byte."""

from __future__ import annotations

import socket
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from .pgwire import CommitKind, CommitWatcher
from .support import free_port, until

Direction = Literal["to_server", "to_client"]

# A silenced server never hears that its client has gone. Past this many, the oldest is told.
MAX_ORPHANS = 16


@dataclass(eq=False)
class Link:
    """One client's connection."""

    client: socket.socket
    server: socket.socket
    silent: bool = False
    commits: CommitWatcher = field(default_factory=CommitWatcher)

    def cut(self) -> None:
        shut_down(self.client)
        shut_down(self.server)


@dataclass(eq=False)
class Fault:
    """Strikes one connection, once. `fired` says whether it has."""

    cuts: bool
    direction: Direction
    left_bytes: int = 0
    following: bytes | None = None
    commit: CommitKind | None = None
    link: Link | None = None  # the one that carried `following`
    fired: bool = False

    def wait(self, seconds: float = 60) -> None:
        until(lambda: not self.fired and f"{self} has not fired", seconds)

    def strikes_at(self, link: Link, direction: Direction, data: bytes) -> int | None:
        """How much of the data may pass, if it is this fault's turn."""
        start = 0
        if self.following and not self.link:
            if self.following not in data:
                return None
            self.link, start = link, data.index(self.following)
        if direction != self.direction or self.link not in (None, link):
            return None
        if start + self.left_bytes < len(data):
            return start + self.left_bytes
        self.left_bytes -= len(data) - start
        return None


class Proxy:
    """Forwards its own `port` to `target_port`, which may change at any time. Use it in a `with`.

    One fault is armed at a time, and the next one replaces it."""

    def __init__(self, target_port: int) -> None:
        self.target_port, self.port = target_port, free_port()
        self.rewrites: dict[bytes, bytes] = {}  # in clear traffic; each is padded with spaces
        self.greeting_delay_s = 0.0  # as of a server that is far away
        self._listener = socket.create_server(("127.0.0.1", self.port))
        self._lock = threading.Lock()
        self._links: dict[Link, threading.Thread] = {}
        self._orphans: list[Link] = []
        self._fault: Fault | None = None
        self._allowance_bytes = float("inf")
        self._stalled, self._resumed = threading.Event(), threading.Event()
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()

    def reroute(self, url: str) -> str:
        """The target's URL, through this proxy."""
        return url.replace(f"127.0.0.1:{self.target_port}", f"127.0.0.1:{self.port}")

    def cut(self) -> None:
        """Close the open connections. New connections work."""
        with self._lock:
            for link in self._links:
                link.cut()

    def silence(self) -> None:
        """Lose all that the open connections send from now on. New connections work."""
        with self._lock:
            for link in self._links:
                link.silent = True

    def cut_after(
        self, size_bytes: int, direction: Direction, following: bytes | None = None
    ) -> Fault:
        """Pass this much more, over all connections, and close the one that has the next byte.

        With `following`, count only on the first connection to carry those bytes, either way and
        in clear, and from where they start."""
        return self._arm(Fault(True, direction, size_bytes, following))

    def silence_after(
        self, size_bytes: int, direction: Direction, following: bytes | None = None
    ) -> Fault:
        """Like cut_after, but the connection stays open and loses all that either end sends."""
        return self._arm(Fault(False, direction, size_bytes, following))

    def lose_commit_reply(self, kind: CommitKind = "any", *, silently: bool = False) -> Fault:
        """Let PostgreSQL perform the next COMMIT that carries rows, and cut off its reply."""
        return self._arm(Fault(not silently, "to_client", commit=kind))

    def disarm(self) -> None:
        """After this, a fault that has not fired never will."""
        with self._lock:
            self._fault = None

    def stall_after(self, size_bytes: int) -> None:
        """Until resume(), hold each connection that has carried this much in one direction."""
        self._stalled.clear()
        self._resumed.clear()
        self._allowance_bytes = size_bytes

    def wait_for_stall(self) -> None:
        until(lambda: not self._stalled.is_set() and "no connection has carried enough to stall")

    def resume(self) -> None:
        self._resumed.set()

    def _arm(self, fault: Fault) -> Fault:
        if fault.direction not in ("to_server", "to_client"):
            raise ValueError(f"the direction is to_server or to_client, not {fault.direction}")
        with self._lock:
            self._fault = fault
        return fault

    def _accept(self) -> None:
        while True:
            try:
                client, _ = self._listener.accept()
            except OSError:  # The proxy is closing.
                return
            try:
                link = Link(client, socket.create_connection(("127.0.0.1", self.target_port)))
            except OSError:
                client.close()
                continue
            with self._lock:
                self._links[link] = threading.Thread(target=self._serve, args=(link,), daemon=True)
                self._links[link].start()

    def _serve(self, link: Link) -> None:
        time.sleep(self.greeting_delay_s)
        for end in (link.client, link.server):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        replies = threading.Thread(
            target=self._pump, args=(link, "to_client", link.server, link.client), daemon=True
        )
        replies.start()
        self._pump(link, "to_server", link.client, link.server)
        if link.silent:
            with self._lock:
                self._orphans.append(link)
                if len(self._orphans) > MAX_ORPHANS:
                    self._orphans.pop(0).cut()
        replies.join()
        with self._lock:
            link.client.close()
            link.server.close()
            del self._links[link]
            self._orphans = [orphan for orphan in self._orphans if orphan is not link]

    def _pump(
        self, link: Link, direction: Direction, sender: socket.socket, receiver: socket.socket
    ) -> None:
        carried_bytes = 0
        with suppress(OSError):
            while data := sender.recv(1 << 16):
                carried_bytes += len(data)
                if carried_bytes > self._allowance_bytes:
                    self._stalled.set()
                    self._resumed.wait()
                if link.silent:
                    continue
                for old, new in self.rewrites.items():
                    data = data.replace(old, new.ljust(len(old)))
                fault, size = self._judge(link, direction, data)
                receiver.sendall(data[:size])
                if fault and fault.cuts:
                    break
        if not link.silent:
            link.cut()

    def _judge(self, link: Link, direction: Direction, data: bytes) -> tuple[Fault | None, int]:
        """The fault that strikes within the data, and how much passes before it."""
        commit = None
        if direction == "to_server":
            link.commits.hear_client(data)
        else:
            commit = link.commits.hear_server(data)
        with self._lock:
            fault, size = self._fault, None
            if fault and not fault.commit:
                size = fault.strikes_at(link, direction, data)
            elif fault and commit and fault.commit in commit.kinds:
                size = commit.offset
            if not fault or size is None:
                return None, len(data)
            self._fault, fault.fired, link.silent = None, True, not fault.cuts
            return fault, size

    def __enter__(self) -> Proxy:
        return self

    def __exit__(self, *_: object) -> None:
        shut_down(self._listener)
        self._acceptor.join()
        self._listener.close()
        with self._lock:
            threads = list(self._links.values())
        self.cut()
        self.resume()
        for thread in threads:
            thread.join()


def shut_down(end: socket.socket) -> None:
    """Wake every thread that waits on the socket, which close() would not."""
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
