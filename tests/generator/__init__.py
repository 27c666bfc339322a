"""Random schemas, values, DML and DDL from a seed, compared with the server's own answers."""

from .context import FEATURES
from .trial import Trial
from .workload import TABLES, Workload

__all__ = ["FEATURES", "TABLES", "Trial", "Workload"]
