"""One session's random work on a source. It knows nothing of agents."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from lab import MySQL

from . import ddl, dml
from .catalog import Table
from .context import Context
from .tables import create_table

TABLES = "app.t*, app2.t*"  # what an agent should capture


class Workload:
    """Creates and fills its tables on a server just reset. The same seed gives the same work.

    For work in the background: `with Repeat(workload.step): ...`, and then `workload.close()`.
    """

    def __init__(self, server: MySQL, seed: int, without: Collection[str] = ()) -> None:
        self.context = c = Context(server, seed, without)
        self.session = c.session
        self._prepared: dict[str, set[str]] = {}  # each XA transaction's locked tables
        self.session.run("CREATE DATABASE app2 CHARSET latin1")
        self.session.run("GRANT SELECT ON app2.* TO cdc")
        for database, prefix in [("app", "u"), ("app2", "t"), *[("app", "t")] * 4]:
            while not self.session.run(create_table(c, database, c.new_name(prefix))):
                pass
            c.refresh()
        for table in c.free_tables() * 3:
            self.session.run(dml.insert(c, table))

    def step(self, copying: bool = False) -> None:
        """Do one thing, and leave no transaction open except prepared ones.

        Only if `copying` may it be something that makes an agent copy a table again.
        """
        c = self.context
        if self._prepared and (c.chance(0.1) or not c.free_tables()):
            self._finish(c.pick(*self._prepared))
        elif c.has("ddl") and c.chance(0.12):
            changes = ddl.COPYING if copying and c.chance(0.6) else ddl.IN_PLACE
            c.pick(*changes)(c, c.pick(*c.free_tables()))
            c.refresh()
        elif c.has("xa") and c.chance(0.04):
            self._prepare()
        else:
            with self._odd_settings(copying):
                tables = [t for t in c.free_tables() if t.key or not c.sparing_images]
                if tables:
                    (self._transaction if c.chance(0.25) else self._write)(tables)

    def resolve_all(self) -> None:
        """Commit or roll back what is still prepared."""
        for xid in list(self._prepared):
            self._finish(xid)

    def close(self) -> None:
        self.resolve_all()
        self.session.close()

    def _write(self, tables: list[Table]) -> None:
        self.session.run(dml.statement(self.context, tables))

    @contextmanager
    def _odd_settings(self, copying: bool) -> Iterator[None]:
        c = self.context
        choices = [("foreign_key_checks", "0", "1"), ("time_zone", "'-09:30'", "'+00:00'")]
        if c.has("images") and (copying or not c.mariadb):
            choices += [("binlog_row_image", image, "FULL") for image in ("MINIMAL", "NOBLOB")]
        if c.has("images") and c.mysql(8):
            choices += [("binlog_row_value_options", "PARTIAL_JSON", "''")] * 2
        if c.mariadb:
            choices += [("GLOBAL log_bin_compress", "ON", "OFF")]
        if c.mysql(8, 0, 20):
            choices += [("binlog_transaction_compression", "ON", "OFF")]
        if copying and c.has("statements") and c.chance(0.3):
            choices += [("binlog_format", "STATEMENT", "ROW")]
        chosen = c.some(choices, 3) if c.chance(0.3) else []
        names = {name for name, _, _ in chosen}
        c.sparing_images = "binlog_row_image" in names and not copying
        if c.sparing_images:  # A partial JSON update needs the old document.
            chosen = [choice for choice in chosen if choice[1] != "PARTIAL_JSON"]
        for name, odd, _ in chosen:
            self.session.run(f"SET {name} = {odd}")
        yield
        c.sparing_images = False
        for name, _, usual in chosen:
            self.session.run(f"SET {name} = {usual}")

    def _transaction(self, free: list[Table]) -> None:
        c, savepoints = self.context, 0
        mixed = c.mariadb or not self.session.server.gtid  # GTIDs keep MyISAM out of transactions.
        if not (tables := c.some([t for t in free if mixed or t.transactional], 3)):
            return
        self.session.run("BEGIN")
        for _ in range(c.pick(2, 4, 10)):
            self._write(tables)
            if c.chance(0.2):
                savepoints += 1
                self.session.run(f"SAVEPOINT s{savepoints}")
            elif savepoints and c.chance(0.3):
                savepoints = c.random.randint(1, savepoints)
                self.session.run(f"ROLLBACK TO s{savepoints}")
        self.session.run("COMMIT" if c.chance(0.8) else "ROLLBACK")

    def _prepare(self) -> None:
        c = self.context
        if not (tables := c.some([table for table in c.free_tables() if table.transactional], 2)):
            return
        xid = f"x'{c.random.randbytes(c.pick(8, 64)).hex()}'" + c.pick("", ", 'branch', 7")
        self.session.run(f"XA START {xid}")
        for _ in range(c.pick(1, 3)):
            self._write(tables)
        self.session.run(f"XA END {xid}")
        if c.chance(0.2):
            self.session.run(f"XA COMMIT {xid} ONE PHASE")
            return
        self.session.run(f"XA PREPARE {xid}")
        self.session.reconnect()  # Older servers let the session do nothing else.
        self._prepared[xid] = set().union(*map(c.family, tables))
        c.held |= self._prepared[xid]

    def _finish(self, xid: str) -> None:
        self.session.run(f"XA {self.context.pick('COMMIT', 'COMMIT', 'ROLLBACK')} {xid}")
        self.context.held -= self._prepared.pop(xid)
