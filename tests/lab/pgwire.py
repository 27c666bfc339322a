"""Follows a PostgreSQL connection in clear, to tell what each of the agent's COMMITs carries."""

from __future__ import annotations

import re
from typing import Literal, NamedTuple

CommitKind = Literal["any", "batch", "range", "publication"]

STATEMENTS: dict[CommitKind, re.Pattern[bytes]] = {
    "batch": re.compile(rb"(MERGE|INSERT|UPDATE|WITH) .*_cdc_version", re.DOTALL),
    "range": re.compile(rb"INSERT INTO _tailrace\.ranges"),
    "publication": re.compile(rb"UPDATE _tailrace\.targets SET relation"),
}
COMMITTED, ROLLED_BACK = b"C\0\0\0\x0bCOMMIT\0", b"C\0\0\0\x0dROLLBACK\0"
PROTOCOL_3, ENCRYPTION_REQUEST = b"\x00\x03", b"\x04\xd2"


class Commit(NamedTuple):
    offset: int  # of its reply, in the data
    kinds: set[CommitKind]


class CommitWatcher:
    """Finds nothing on a connection that is encrypted, or is not to PostgreSQL."""

    def __init__(self) -> None:
        self._unread = bytearray()
        self._started = self._foreign = False
        self._prepared: dict[bytes, set[CommitKind]] = {}
        self._carried: set[CommitKind] = set()
        self._tail = b""

    def hear_client(self, data: bytes) -> None:
        if self._foreign:
            return
        self._unread += data
        while not self._foreign and (message := self._next_message()):
            if message.startswith(b"P"):
                name, sql, _ = message[5:].split(b"\0", 2)
                self._prepared[name] = {k for k, shape in STATEMENTS.items() if shape.match(sql)}
            elif message.startswith(b"B"):
                self._carried |= self._prepared.get(message[5:].split(b"\0", 2)[1], set())

    def _next_message(self) -> bytes | None:
        unread = self._unread
        if not self._started and len(unread) >= 8:
            self._foreign = unread[0] != 0 or unread[4:6] not in (PROTOCOL_3, ENCRYPTION_REQUEST)
        type_size = 1 if self._started else 0
        size = type_size + int.from_bytes(unread[type_size : type_size + 4], "big")
        if self._foreign or len(unread) < max(size, 5 if self._started else 8):
            return None
        message = bytes(unread[:size])
        del unread[:size]
        self._started |= message[4:6] == PROTOCOL_3
        return message

    def hear_server(self, data: bytes) -> Commit | None:
        """The COMMIT of rows that the data confirms, if any."""
        if not self._carried:
            return None
        heard, self._tail = self._tail + data, (self._tail + data)[-len(ROLLED_BACK) :]
        if COMMITTED not in heard and ROLLED_BACK not in heard:
            return None
        kinds, self._carried, self._tail = self._carried, set(), b""
        if COMMITTED not in heard:
            return None
        return Commit(max(0, heard.index(COMMITTED) - len(heard) + len(data)), kinds | {"any"})
