"""The owner of every process and file of a test session, a demo or a benchmark."""

from __future__ import annotations

import itertools
import re
import shutil
import signal
import subprocess
import tempfile
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from . import installs
from .agent import Agent
from .mariadb import MariaDB
from .mysql import MySQL
from .pgsource import PgSource
from .postgres import Postgres
from .support import Failure, plain_environment, spawn

SANITIZER_REPORT = re.compile(r"(ERROR|WARNING): \w+Sanitizer|:\d+: runtime error: ")


class Lab:
    """A PostgreSQL server and any number of sources and agents. Use it in a `with`."""

    def __init__(
        self, binary: str | Path, *postgres_options: str, postgres_version: str | None = None
    ) -> None:
        self.binary = Path(binary).resolve()
        self.home = Path(tempfile.mkdtemp(prefix="tailrace-lab-"))
        self.home.chmod(0o755)
        self.servers: list[MySQL | PgSource] = []
        self.agents: list[Agent] = []
        self.logs: list[Path] = []
        self._numbers = itertools.count(1)
        try:
            self.postgres = Postgres(self.home / "pg", postgres_options, postgres_version)
        except BaseException:
            shutil.rmtree(self.home, ignore_errors=True)
            raise

    def mysql(self, version: str | None = None, *options: str, gtid: bool = True) -> MySQL:
        """Start a server. Its reset() makes the database `app`."""
        gtids = (
            ["--gtid-mode=ON", "--enforce-gtid-consistency=ON"]
            if gtid
            else ["--gtid-mode=OFF", "--enforce-gtid-consistency=OFF"]
        )
        home = self.home / f"mysql{next(self._numbers)}"
        if version == installs.MARIADB:
            self.servers.append(MariaDB(home, version, options))
        else:
            self.servers.append(MySQL(home, version, [*gtids, *options]))
        return self.servers[-1]

    def pgsource(self, version: str | None = None, *options: str) -> PgSource:
        """Start a second PostgreSQL server, to capture from."""
        server = PgSource(self.home / f"pgsource{next(self._numbers)}", version, options)
        self.servers.append(server)
        return server

    def discard(self, server: MySQL | PgSource) -> None:
        server.stop(signal.SIGKILL)
        self.servers.remove(server)
        shutil.rmtree(server.home, ignore_errors=True)

    def new_log(self, kind: str) -> Path:
        """An empty file for the program's output, which sanitizer_reports() will search."""
        log = self.home / f"{kind}{next(self._numbers)}.log"
        log.touch()
        self.logs.append(log)
        return log

    def spawn(
        self, *words: str | Path, env: Mapping[str, str] | None = None, **options: Any
    ) -> subprocess.Popen[Any]:
        """Start the program, without the settings that the caller's environment may hold."""
        variables = {"UBSAN_OPTIONS": "print_stacktrace=1", **plain_environment(), **(env or {})}
        return spawn([self.binary, *words], env=variables, **options)

    def run(
        self,
        *words: str | Path,
        expect: int | None = None,
        seconds: float = 120,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        log: Path | None = None,
    ) -> subprocess.CompletedProcess[str]:
        """Run the program with just these words; check its exit status if one is expected."""
        command = " ".join(map(str, words))
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "errors": "replace"}
        process = self.spawn(*words, env=env, cwd=cwd, **pipes)
        try:
            process.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            raise Failure(f"`{command}` did not end in {seconds} s") from None
        finally:
            process.kill()
            stdout, stderr = process.communicate()
            with (log or self.new_log("command")).open("a") as file:
                file.write(stderr)
        if expect is not None and process.returncode != expect:
            output = stdout[-2000:] + stderr[-2000:]
            raise Failure(f"`{command}` exited {process.returncode}, not {expect}:\n{output}")
        return subprocess.CompletedProcess(words, process.returncode, stdout, stderr)

    def sanitizer_reports(self) -> list[str]:
        texts = (log.read_text(errors="replace") for log in self.logs)
        return [
            text[text.rfind("\n", 0, found.start()) + 1 :][:8000]
            for text in texts
            if (found := SANITIZER_REPORT.search(text))
        ]

    def forget_agents(self) -> None:
        """Kill the agents, and start afresh with the logs."""
        while self.agents:
            self.agents.pop().kill()
        self.logs.clear()

    def __enter__(self) -> Lab:
        """From here on, being terminated or hung up on cleans up just as Ctrl-C does."""
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGTERM, signal.SIGHUP):
                signal.signal(number, signal.default_int_handler)
        return self

    def __exit__(self, *_: object) -> None:
        self.forget_agents()
        for server in self.servers:
            server.stop(signal.SIGKILL)
        self.postgres.stop()
        shutil.rmtree(self.home, ignore_errors=True)
