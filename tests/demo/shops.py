"""The shop, on either kind of source."""

import os
from pathlib import Path

from lab import Lab

HERE = Path(__file__).parent


def script(name: str) -> list[str]:
    return (HERE / name).read_text(encoding="utf-8").split(";\n")[:-1]


class MySQLShop:
    log = "the binlog"

    def __init__(self, lab: Lab) -> None:
        self.server = server = lab.mysql(os.environ.get("LAB_MYSQL"))
        self.version = server.value("SELECT VERSION()")
        self.client = f"{server.client} --no-defaults -h 127.0.0.1 -P {server.port} -u root shop"
        server.create_database("shop")
        self.write(script("mysql.sql"))

    def write(self, statements: list[str]) -> None:
        self.server.sql("USE shop", *statements)


class PostgresShop:
    log = "its replication slot"

    def __init__(self, lab: Lab) -> None:
        self.server = server = lab.pgsource(os.environ.get("LAB_SOURCE_POSTGRES"))
        self.version = ".".join(map(str, server.version))
        self.client = f"{server.bin / 'psql'} {server.owner_url}"
        server.sql(
            "CREATE SCHEMA shop",
            "ALTER ROLE app SET search_path = shop",
            "ALTER SYSTEM SET max_slot_wal_keep_size = '20GB'",
            "SELECT pg_reload_conf()",
        )
        self.write(script("postgres.sql"))

    def write(self, statements: list[str]) -> None:
        self.server.sql(*statements)


Shop = MySQLShop | PostgresShop
SHOPS = {"mysql": MySQLShop, "postgres": PostgresShop}
