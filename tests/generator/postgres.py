"""Random DML and DDL for a PostgreSQL source, on one table of each shape that its log treats
differently."""

import itertools
import random
from contextlib import closing

from lab import PgSource

KEYS = 40
# Random digits do not compress, so this is stored out of line.
TOASTED = "(SELECT string_agg(md5(n || '{}'), '') FROM generate_series(1, 200) n)"
LITERALS = {
    "smallint": ["0", "-32768", "32767"],
    "bigint": ["7", "-9223372036854775808"],
    "numeric": ["1.500", "NaN", "-Infinity", "1e-40"],
    "numeric(8,2)": ["0", "-999999.99", "NaN"],
    "real": ["0.1", "-0", "NaN", "1e-45"],
    "float8": ["0.30000000000000004", "Infinity"],
    "boolean": ["t", "f"],
    "text": ["", "tab\t\\N\nline", "佐藤 🙂"],
    "varchar(9)": ["a ", "ß"],
    "char(4)": ["a", "abcd"],
    "bytea": ["", "\\x00ff5c"],
    "date": ["2024-02-29", "0044-03-15 BC", "infinity"],
    "timestamp": ["1999-12-31 23:59:59.999999", "-infinity"],
    "timestamptz": ["2024-03-31 02:30+05:45", "12345-01-01 00:00+00"],
    "interval": ["1 mon -2 days 00:00:00.5", "24 hours", "1 day"],
    "uuid": ["0e37df36-f698-11e6-8dd4-cb9ced3df976"],
    "json": ['{"b": 1,  "b": 2}', "null"],
    "jsonb": ['{"a": [1.0, null]}', '"x"'],
    "int[]": ["{}", "{{1,2},{NULL,4}}", "[0:1]={5,6}"],
    "tstzrange": ["empty", "[2024-01-01 00:00+00,)"],
    "point": ["(1.5,-2)"],
    "app.mood": ["sad", "fine"],
    "app.mood[]": ["{sad,NULL}"],
    "app.small": ["1", "99"],
}
WIDER = {"smallint": "bigint", "varchar(9)": "text", "real": "float8"}
KEY = "ALTER TABLE @t ADD PRIMARY KEY (id)"
FULL = "ALTER TABLE @t REPLICA IDENTITY FULL"
PARTITIONS = [
    f"CREATE TABLE @t_low PARTITION OF @t FOR VALUES FROM (MINVALUE) TO ({KEYS // 2})",
    "CREATE TABLE @t_high (body text, n int, id int NOT NULL)",
    f"ALTER TABLE @t ATTACH PARTITION @t_high FOR VALUES FROM ({KEYS // 2}) TO (MAXVALUE)",
]
SHAPES = {
    "keyed": [KEY],
    "whole": [KEY, FULL],
    "indexed": [
        "CREATE UNIQUE INDEX by_id ON @t (id)",
        "ALTER TABLE @t REPLICA IDENTITY USING INDEX by_id",
    ],
    "keyless": [FULL],
    "parted": [KEY, *PARTITIONS],
    "computed": [KEY, "ALTER TABLE @t ADD twice int GENERATED ALWAYS AS (n * 2) STORED"],
}


class Workload:
    """Makes its tables in the schema `app`. Each step has a session of its own."""

    def __init__(self, source: PgSource, seed: int | str) -> None:
        self.script: list[str] = []
        self._source, self._dice = source, random.Random(seed)
        self._numbers = itertools.count(1)
        self._extras: dict[str, dict[str, str]] = {}  # by table, the types of its added columns
        self._run(
            "CREATE TYPE app.mood AS ENUM ('sad', 'fine')",
            "CREATE DOMAIN app.small AS int CHECK (VALUE < 100)",
        )
        for shape in SHAPES:
            self._create(shape)

    def step(self, copying: bool = True) -> None:
        """`copying` allows DDL that the log cannot follow."""
        table, roll = self._dice.choice(list(self._extras)), self._dice.random()
        if roll < 0.8:
            self.transact()
        elif roll < 0.9 or not copying:
            self._alter(table)
        elif roll < 0.95:
            self._rewrite(table)
        else:
            self._rearrange(table)

    def _run(self, *statements: str) -> None:
        with closing(self._source.connect()) as session, session.cursor() as cursor:
            for statement in statements:
                self.script.append(f"{statement};")
                cursor.execute(statement)

    def _create(self, shape: str) -> None:
        table = f"app.{shape}"
        layout = " PARTITION BY RANGE (id)" * (shape == "parted")
        self._extras[table] = {}
        self._run(
            "BEGIN",
            f"DROP TABLE IF EXISTS {table}",
            f"CREATE TABLE {table} (id int NOT NULL, n int, body text){layout}",
            *(statement.replace("@t", table) for statement in SHAPES[shape]),
            *(self._add_column(table) for _ in range(3)),
            *(self._insert(table) for _ in range(8)),
            "COMMIT",
        )

    def _value(self, kind: str) -> str:
        literal = self._dice.choice([None, *LITERALS[kind] * 2])
        return "NULL" if literal is None else f"'{literal}'"

    def _assignments(self, table: str) -> dict[str, str]:
        body = self._dice.choice(["NULL", "'short'", TOASTED.format(next(self._numbers))])
        extras = {name: self._value(kind) for name, kind in self._extras[table].items()}
        return {"n": str(self._dice.randrange(3)), "body": body, **extras}

    def _insert(self, table: str) -> str:
        row = {"id": str(self._dice.randrange(KEYS)), **self._assignments(table)}
        values = ", ".join([f"({', '.join(row.values())})"] * self._dice.randint(1, 2))
        return f"INSERT INTO {table} ({', '.join(row)}) VALUES {values} ON CONFLICT DO NOTHING"

    def _change(self, table: str) -> str:
        dice = self._dice
        low, free, roll = dice.randrange(KEYS), dice.randrange(KEYS), dice.random()
        if roll < 0.4:
            return self._insert(table)
        if roll < 0.7:
            name, value = dice.choice(list(self._assignments(table).items()))
            return f"UPDATE {table} SET {name} = {value} WHERE id BETWEEN {low} AND {low + 9}"
        if roll < 0.88:
            return (
                f"UPDATE {table} SET id = {free} "
                f"WHERE id = (SELECT min(id) FROM {table} WHERE id >= {low}) "
                f"AND NOT EXISTS (SELECT FROM {table} WHERE id = {free})"
            )
        if roll < 0.99:
            return f"DELETE FROM {table} WHERE id BETWEEN {low} AND {low + 2}"
        return f"TRUNCATE {table}"

    def transact(self) -> None:
        """Changes rows alone."""
        dice, statements = self._dice, []
        tables = dice.sample(list(self._extras), 2)
        for _ in range(dice.randint(1, 8)):
            change = self._change(dice.choice(tables))
            undone = dice.random() < 0.1
            statements += ["SAVEPOINT s", change, "ROLLBACK TO s"] if undone else [change]
        self._run("BEGIN", *statements, "COMMIT" if dice.random() < 0.9 else "ROLLBACK")

    def _add_column(self, table: str) -> str:
        name, kind = f"c{next(self._numbers)}", self._dice.choice(list(LITERALS))
        self._extras[table][name] = kind
        return f"ALTER TABLE {table} ADD {name} {kind} DEFAULT {self._value(kind)}"

    def _alter(self, table: str) -> None:
        """Between two changes of the table, at times in their transaction."""
        dice, extras = self._dice, self._extras[table]
        before, name, roll = self._change(table), dice.choice(list(extras)), dice.random()
        if roll < 0.1:
            self._run(f"VACUUM FULL {table}")
            return
        if roll < 0.25:
            extras[new := f"c{next(self._numbers)}"] = extras.pop(name)
            ddl = f"ALTER TABLE {table} RENAME {name} TO {new}"
        elif roll < 0.35:
            ddl = f"ALTER TABLE {table} ALTER {name} SET DEFAULT {self._value(extras[name])}"
        elif len(extras) > dice.randint(1, 8):
            del extras[name]
            ddl = f"ALTER TABLE {table} DROP {name}"
        else:
            ddl = self._add_column(table)
        statements = [before, ddl, self._change(table)]
        self._run(*(["BEGIN", *statements, "COMMIT"] if dice.random() < 0.5 else statements))

    def _rewrite(self, table: str) -> None:
        """Each changes values, or what a name means, and logs no row."""
        extras = self._extras[table]
        name, roll = self._dice.choice(list(extras)), self._dice.random()
        alter = f"ALTER TABLE {table}"
        if extras[name] in WIDER:
            extras[name] = WIDER[extras[name]]
            self._run(f"{alter} ALTER {name} TYPE {extras[name]}")
        elif roll < 0.3:
            self._run(f"{alter} DROP {name}, ADD {name} {extras[name]}")
        elif roll < 0.6:
            self._run(f"{alter} ALTER body TYPE text USING reverse(body)")
        elif roll < 0.8:
            extras[new := f"c{next(self._numbers)}"] = "float8"
            self._run(f"{alter} ADD {new} float8 DEFAULT random()")
        else:
            self._create(table.removeprefix("app."))

    def _rearrange(self, table: str) -> None:
        """Each leaves the catalog much as it was."""
        dice, alter, name = self._dice, f"ALTER TABLE {table}", table.removeprefix("app.")
        change = self._change(table)
        choices = [
            [
                f"{alter} SET SCHEMA public",
                change.replace(table, f"public.{name}"),
                f"ALTER TABLE public.{name} SET SCHEMA app",
            ],
            [
                f"ALTER TYPE app.mood RENAME VALUE '{old}' TO '{new}'"
                for old, new in (("sad", "spare"), ("fine", "sad"), ("spare", "fine"))
            ],
        ]
        if name == "parted":
            detach = f"{alter} DETACH PARTITION {table}_high"
            attach = PARTITIONS[-1].replace("@t", table)
            choices += [
                [detach, f"UPDATE {table}_high SET n = n + 1", attach],
                [f"TRUNCATE {table}_low"],
            ]
        if name in ("keyed", "computed"):
            choices += [
                [f"{alter} REPLICA IDENTITY FULL", change, f"{alter} REPLICA IDENTITY DEFAULT"]
            ]
        statements = [self._change(table), *dice.choice(choices), self._change(table)]
        self._run(*(["BEGIN", *statements, "COMMIT"] if dice.random() < 0.5 else statements))
