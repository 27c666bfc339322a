"""Steering a copy, and seeing how far it is."""

from .agent import Agent
from .mysql import MySQL
from .support import until


def lock_setting(mode: str) -> str:
    return f'snapshot = {{ lock = "{mode}"; }};'


def grant_table_locks(source: MySQL) -> None:
    source.sql("SET sql_log_bin = 0", "GRANT LOCK TABLES ON app.* TO cdc")


def counter(source: MySQL, name: str) -> int:
    return int(source.sql(f"SHOW GLOBAL STATUS LIKE '{name}'")[0][1])


def make_rows_look_huge(source: MySQL, table: str, per_range: float = 0.1) -> None:
    """So that a full range has about `per_range` rows, and at least one. The table needs a
    LONGBLOB, and STATS_AUTO_RECALC = 0."""

    def still_small() -> object:
        """InnoDB reloads the statistics only when no background thread has the table open
        (on MariaDB after a rename)."""
        ((row_bytes,),) = source.sql(
            "SET sql_log_bin = 0 /*!80003 , information_schema_stats_expiry = 0 */",
            "UPDATE mysql.innodb_table_stats "
            f"SET n_rows = {round(100 * per_range)}, clustered_index_size = 100000 "
            f"WHERE database_name = 'app' AND table_name = '{table}'",
            f"FLUSH TABLES app.{table}",
            f"RENAME TABLE app.{table} TO app.away, app.away TO app.{table}"
            if source.mariadb
            else "DO 0",
            f"SELECT * FROM app.{table} LIMIT 0",
            "SELECT avg_row_length FROM information_schema.tables "
            f"WHERE table_schema = 'app' AND table_name = '{table}'",
        )
        return row_bytes * per_range < 10_000_000 and f"a row of {table} has {row_bytes} bytes"

    until(still_small)


def range_count(agent: Agent) -> int:
    """How many ranges of unpublished copies are in the warehouse."""
    if not agent.value("SELECT to_regclass('_tailrace.ranges')"):
        return 0
    return agent.value("SELECT count(*) FROM _tailrace.ranges")
