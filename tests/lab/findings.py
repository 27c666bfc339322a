"""What `check-my-server` says of a source."""

import json
from pathlib import Path

import pymysql
from pymysql.constants import CLIENT

from .agent import literal
from .lab import Lab
from .mysql import MySQL

Finding = dict[str, str]


class Findings:
    """One run of the checks, with no warehouse. `source` goes inside that group of settings."""

    def __init__(
        self, lab: Lab, url: str, tables: str = "app.*", settings: str = "", source: str = ""
    ) -> None:
        config: Path = lab.new_log("check").with_suffix(".conf")
        config.write_text(
            f"source = {{ url = {literal(url)}; {source} }};\n"
            f"tables = {literal(tables)};\n{settings}\n"
        )
        done = lab.run("check-my-server", "--json", "-c", config)
        assert done.returncode in (0, 3), done.stderr
        report = json.loads(done.stdout)
        self.all: list[Finding] = report["checks"]
        self.ok: bool = report["ok"]
        assert self.ok == (done.returncode == 0) == (not self.named(status="fail"))
        assert all(f["fix"] for f in self.all if f["status"] != "pass")

    def named(self, name: str | None = None, status: str | None = None) -> list[Finding]:
        return [f for f in self.all if name in (None, f["name"]) and status in (None, f["status"])]

    def one(self, name: str, status: str, *words: str) -> Finding:
        """The only finding of that name and status, whose detail must hold the words."""
        found = self.named(name, status)
        assert len(found) == 1, self.all
        assert all(word in found[0]["detail"] for word in words), found[0]
        return found[0]

    def problems(self) -> set[str]:
        return {f["name"] for f in self.all if f["status"] != "pass"}


def apply_fix(server: MySQL, finding: Finding) -> None:
    """Run a finding's fix as root, exactly as printed."""
    with (
        pymysql.connect(
            unix_socket=str(server.socket), user="root", client_flag=CLIENT.MULTI_STATEMENTS
        ) as connection,
        connection.cursor() as cursor,
    ):
        connection.autocommit(True)
        cursor.execute(finding["fix"])
        while cursor.nextset():
            pass
