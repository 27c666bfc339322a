"""Throwaway MySQL and PostgreSQL servers on loopback, and the agent between them."""

from .agent import Agent
from .lab import Lab
from .mysql import MySQL
from .oracle import difference, require_equal
from .pgsource import PgSource
from .postgres import Postgres
from .support import Failure, free_port, until

__all__ = [
    "Agent",
    "Failure",
    "Lab",
    "MySQL",
    "PgSource",
    "Postgres",
    "difference",
    "free_port",
    "require_equal",
    "until",
]
