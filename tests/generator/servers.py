"""The throwaway servers of a long run, and the options that choose them."""

import argparse
import os
from pathlib import Path

from lab import Lab, MySQL, installs

POSTGRES = ["-c fsync=off"]
MYSQL = ["--innodb-flush-method=nosync", "--innodb-doublewrite=0", "--performance-schema=OFF"]


def add_server_options(parser: argparse.ArgumentParser, binary: str) -> None:
    add = parser.add_argument
    add("--mysql", choices=installs.SOURCES, default=os.getenv("LAB_MYSQL"), help="the source")
    add("--gtid", choices=["on", "off"], default="on", help="the source's gtid_mode (on)")
    add("--row-metadata", choices=["MINIMAL", "FULL"], help="its binlog_row_metadata")
    add("--postgres", help="the warehouse's major version, or the folder of its programs")
    add("--binary", default=Path(__file__).parents[2] / binary, help="what to test")


def open_lab(given: argparse.Namespace) -> Lab:
    return Lab(given.binary, *POSTGRES, postgres_version=given.postgres)


def start_source(lab: Lab, given: argparse.Namespace) -> MySQL:
    metadata = [f"--loose-binlog-row-metadata={given.row_metadata}"] if given.row_metadata else []
    return lab.mysql(given.mysql, *MYSQL, *metadata, gtid=given.gtid == "on")
