"""Options of the end-to-end tests: here, because pytest reads this file before its arguments."""

import os
from pathlib import Path

import pytest

from lab import installs


def pytest_addoption(parser: pytest.Parser) -> None:
    def option(name: str, default: str | None, text: str, *choices: str) -> None:
        variable = "LAB_" + name.upper().replace("-", "_")
        parser.getgroup("tailrace").addoption(
            f"--{name}",
            default=os.environ.get(variable, default),
            choices=choices or None,
            help=f"{text} (or {variable})",
        )

    option("binary", str(Path(__file__).parents[1] / "build/tailrace"), "the program to test")
    option("mysql", None, "the source's version", *installs.SOURCES)
    option("gtid", "on", "the source's gtid_mode", "on", "off")
    option("row-metadata", None, "the source's binlog_row_metadata", "MINIMAL", "FULL")
    option("source-postgres", None, "the same as --postgres, for the source of e2e/postgres")
    option("postgres", None, "the warehouse's major version, or the folder of its programs")
