"""The program under test, with a settings file, a log and a warehouse database."""

from __future__ import annotations

import json
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import psycopg2.extensions

from .support import Failure, Row, last_lines, until

if TYPE_CHECKING:
    from .lab import Lab


def literal(text: str) -> str:
    """A libconfig string."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


class Agent:
    """One stream, by default into a new warehouse database.

    `settings` is libconfig text for the top level of the file; `source_settings` and
    `warehouse_settings` go inside those groups. `warehouse` replaces the URL, say by a proxy's.
    """

    def __init__(
        self,
        lab: Lab,
        source: str,
        tables: str = "app.*",
        settings: str = "",
        *,
        source_settings: str = "",
        warehouse_settings: str = "",
        warehouse: str | None = None,
        database: str | None = None,
        stream: str | None = None,
        env: Mapping[str, str] | None = None,
    ) -> None:
        self.lab, self.env = lab, dict(env or {})
        self.database = database or lab.postgres.new_database()
        self.stream = stream or self.database
        self.source, self.patterns, self.settings = source, tables, settings
        self.warehouse = warehouse or lab.postgres.url(self.database)
        self.source_settings, self.warehouse_settings = source_settings, warehouse_settings
        self.log = lab.new_log("agent")
        self.config = self.log.with_suffix(".conf")
        self.process: subprocess.Popen[bytes] | None = None
        self.configure()
        lab.agents.append(self)

    def configure(self, tables: str | None = None, settings: str | None = None) -> None:
        """Write the settings file from the attributes; the next command reads it."""
        self.patterns = self.patterns if tables is None else tables
        self.settings = self.settings if settings is None else settings
        self.config.write_text(
            f"stream = {literal(self.stream)};\n"
            f"source = {{ url = {literal(self.source)}; {self.source_settings} }};\n"
            f"tables = {literal(self.patterns)};\n"
            f"warehouse = {{ url = {literal(self.warehouse)}; {self.warehouse_settings} }};\n"
            f"{self.settings}\n"
        )

    def connect(self) -> psycopg2.extensions.connection:
        """A superuser's session in the warehouse, in autocommit mode."""
        return self.lab.postgres.connect(self.database)

    def sql(self, statement: str) -> list[Row]:
        return self.lab.postgres.sql(self.database, statement)

    def value(self, query: str) -> Any:
        return self.sql(query)[0][0]

    def run(
        self, *words: str, expect: int | None = None, seconds: float = 120
    ) -> subprocess.CompletedProcess[str]:
        """Run one command on this stream; check its exit status if one is expected."""
        return self.lab.run(
            *words, "-c", self.config, expect=expect, seconds=seconds, env=self.env, log=self.log
        )

    def call(self, *words: str, expect: int = 0, seconds: float = 120) -> str:
        """Run one command on this stream and return its standard output."""
        return self.run(*words, expect=expect, seconds=seconds).stdout

    def result(self, *words: str, expect: int = 0) -> Any:
        """Run one command with --json, and return what it printed."""
        return json.loads(self.call(*words, "--json", expect=expect))

    def catch_up(self, seconds: float = 120) -> None:
        self.call("run", "--until-caught-up", seconds=seconds)

    def wait(self, seconds: int = 60) -> None:
        """Wait until the running agent has applied all that the source has committed."""
        self.require_alive()
        self.call("wait", "--timeout", f"{seconds}s", seconds=seconds + 60)
        self.require_alive()

    def status(self) -> dict[str, Any]:
        return self.result("status")

    def tables(self) -> list[dict[str, Any]]:
        return self.status()["tables"]

    def table(self, name: str) -> dict[str, Any]:
        """The status of one table, such as "app.t"."""
        return {table["name"]: table for table in self.tables()}[name]

    def output(self) -> str:
        """All that `start` has printed, and the standard error of every other command."""
        return self.log.read_text(errors="replace")

    def wait_for_output(self, pattern: str, seconds: float = 60) -> None:
        until(lambda: not re.search(pattern, self.output()) and f"no {pattern!r} logged", seconds)

    def start(self, *words: str) -> None:
        """Start `run` in the background."""
        with self.log.open("a") as log:
            arguments = ["run", *words, "-c", self.config]
            self.process = self.lab.spawn(*arguments, env=self.env, stdout=log, stderr=log)

    def require_alive(self) -> subprocess.Popen[bytes]:
        if self.process is None or self.process.poll() is not None:
            raise Failure(f"`run` is not running:\n{last_lines(self.log)}")
        return self.process

    def peak_memory_bytes(self) -> int:
        """The most resident memory that the running agent has used."""
        status = Path(f"/proc/{self.require_alive().pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024

    def stop(self) -> None:
        """Send SIGTERM, and require a prompt exit with status 0."""
        process = self.require_alive()
        process.terminate()
        until(lambda: process.poll() is None and "`run` outlives SIGTERM", 20)
        self.process = None
        if process.returncode:
            raise Failure(f"`run` exited {process.returncode} on SIGTERM:\n{last_lines(self.log)}")

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process = None
