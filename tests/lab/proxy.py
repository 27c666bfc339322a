"""A loopback TCP proxy that can hold traffic back without closing anything."""

from __future__ import annotations

import socket
import threading
from contextlib import suppress
from dataclasses import dataclass

from .support import free_port, until


@dataclass
class Link:
    """One client's connection."""

    client: socket.socket
    server: socket.socket
    silent: bool = False


class Proxy:
    """Forwards its own `port` to another one on loopback. Use it in a `with`."""

    def __init__(self, target_port: int) -> None:
        self.target_port, self.port = target_port, free_port()
        self._listener = socket.create_server(("127.0.0.1", self.port))
        self._links: list[Link] = []
        self._threads: list[threading.Thread] = []
        self._allowance_bytes = float("inf")
        self._stalled, self._resumed = threading.Event(), threading.Event()
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()

    def reroute(self, url: str) -> str:
        """The target's URL, through this proxy."""
        return url.replace(f"127.0.0.1:{self.target_port}", f"127.0.0.1:{self.port}")

    def silence(self) -> None:
        """Lose all that the open connections send from now on. New connections work."""
        for link in self._links:
            link.silent = True

    def stall_after(self, size_bytes: int) -> None:
        """Until resume(), hold each connection that has carried this much in one direction."""
        self._stalled.clear()
        self._resumed.clear()
        self._allowance_bytes = size_bytes

    def wait_for_stall(self) -> None:
        until(lambda: not self._stalled.is_set() and "no connection has carried enough to stall")

    def resume(self) -> None:
        self._resumed.set()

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
            self._links.append(link)
            for ends in ((link.client, link.server), (link.server, link.client)):
                ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._threads.append(
                    threading.Thread(target=self._pump, args=(link, *ends), daemon=True)
                )
                self._threads[-1].start()

    def _pump(self, link: Link, sender: socket.socket, receiver: socket.socket) -> None:
        carried_bytes = 0
        with suppress(OSError):
            while data := sender.recv(1 << 16):
                carried_bytes += len(data)
                if carried_bytes > self._allowance_bytes:
                    self._stalled.set()
                    self._resumed.wait()
                if not link.silent:
                    receiver.sendall(data)
        if not link.silent:
            shut_down(receiver)

    def __enter__(self) -> Proxy:
        return self

    def __exit__(self, *_: object) -> None:
        shut_down(self._listener)
        self._acceptor.join()
        ends = [end for link in self._links for end in (link.client, link.server)]
        for end in ends:
            shut_down(end)
        self.resume()
        for thread in self._threads:
            thread.join()
        for end in (self._listener, *ends):
            end.close()


def shut_down(end: socket.socket) -> None:
    """Wake every thread that waits on the socket, which close() would not."""
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
