"""Webhooks on loopback that keep what they are sent."""

from __future__ import annotations

import base64
import hmac
import json
import threading
from collections.abc import Mapping
from contextlib import suppress
from email.message import Message
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple, Self

import msgpack

from .support import until

SECRET = "s3cr3t-t0ken"


class Request(NamedTuple):
    path: str
    headers: Message
    body: bytes


class Reply(NamedTuple):
    status: int
    body: str = "noted"
    headers: Mapping[str, str] = {}


class Server:
    """Gives each whole request to `answer`, on a thread for each connection.

    If that returns None, the connection is closed with no reply.
    """

    def __init__(self, path: str = "") -> None:
        answer = self.answer

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_POST(self) -> None:
                size = int(self.headers["Content-Length"] or 0)
                request = Request(self.path, self.headers, self.rfile.read(size))
                if len(request.body) < size or not (reply := answer(request)):
                    self.close_connection = True
                    return
                self.send_response(reply.status)
                body = reply.body.encode()
                for name, value in {**reply.headers, "Content-Length": str(len(body))}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

            do_GET = do_POST

            def handle(self) -> None:
                with suppress(ConnectionError):  # the agent was stopped or killed
                    super().handle()

            def log_message(self, *_: object) -> None:
                """Quiet."""

        class Listener(ThreadingHTTPServer):
            request_queue_size = 128

        self._server = Listener(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}{path}"

    def answer(self, request: Request) -> Reply | None:
        raise NotImplementedError

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()


class Webhook(Server):
    """For `notify`. Answers with `statuses`, one a request, and then with 200; and only while
    `open` is set."""

    def __init__(self, *statuses: int) -> None:
        super().__init__(f"/hook/{SECRET}")
        self.statuses = list(statuses)
        self.paths: list[str] = []
        self.accepted: list[dict[str, Any]] = []
        self.open = threading.Event()
        self.open.set()

    def answer(self, request: Request) -> Reply:
        self.paths.append(request.path)
        self.open.wait()
        status = self.statuses.pop(0) if self.statuses else 200
        if status == 200 and request.headers["Content-Type"] == "application/json":
            self.accepted.append(json.loads(request.body))
        return Reply(status, headers={"Location": "/moved"})

    def events(self) -> list[tuple[str, str | None]]:
        return [(message["event"], message["table"]) for message in self.accepted]

    def wait_for(self, count: int) -> None:
        until(lambda: len(self.accepted) < count and f"only {self.events()}")

    def __exit__(self, *_: object) -> None:
        self.open.set()
        super().__exit__()


class Receiver(Server):
    """For an output. It first gives `replies`, of which None hangs up, and then takes batches:
    those of up to `max_bytes` that `key`, if set, has signed."""

    def __init__(self, *replies: Reply | None, key: bytes | None = None) -> None:
        super().__init__(f"/events/{SECRET}")
        self.replies, self.key, self.max_bytes = list(replies), key, 1 << 30
        self.requests: list[Request] = []
        self.events: list[dict[str, Any]] = []

    def output(self, name: str, settings: str = "") -> str:
        """One member of `outputs`."""
        return f'{{ name = "{name}"; url = "{self.url}"; {settings} }}'

    def answer(self, request: Request) -> Reply | None:
        self.requests.append(request)
        headers = request.headers
        if self.replies:
            return self.replies.pop(0)
        if len(request.body) > self.max_bytes:
            return Reply(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        if self.key:
            signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode()
            digest = hmac.digest(self.key, signed + request.body, "sha256")
            if headers["webhook-signature"] != "v1," + base64.b64encode(digest).decode():
                return Reply(HTTPStatus.UNAUTHORIZED)
        readers = {"application/json": json.loads, "application/vnd.msgpack": msgpack.unpackb}
        self.events += readers[headers["Content-Type"]](request.body)
        return Reply(HTTPStatus.OK)
