"""Random DDL among rows, on few names and types, so that columns are easy to mistake."""

import random
from contextlib import closing, suppress

import psycopg2
import pytest

from lab import Agent, PgSource, require_equal

TABLES = 40
NAMES = "abcde"
TYPES = ["int", "int", "text", "varchar(20)"]
ALTERATIONS = [
    *["ALTER TABLE {t} ADD {x} {type}", "ALTER TABLE {t} ADD {x} {type} DEFAULT {n}"] * 3,
    *["ALTER TABLE {t} DROP {x}", "ALTER TABLE {t} RENAME {x} TO {y}"] * 4,
    "ALTER TABLE {t} RENAME {x} TO z; ALTER TABLE {t} RENAME {y} TO {x}; "
    "ALTER TABLE {t} RENAME z TO {y}",
    "ALTER TABLE {t} ALTER {x} SET DEFAULT {n}",
    "ALTER TABLE {t} ALTER {x} TYPE text",
    "ALTER TABLE {t} ALTER {x} TYPE {type} USING {n}",
    "CREATE TABLE {t}_{leaf} PARTITION OF {t} FOR VALUES FROM ({leaf}0) TO ({leaf}9)",
    "CREATE TABLE {t}_{leaf} PARTITION OF {t} FOR VALUES FROM ({leaf}0) TO ({leaf}9)",
    "DROP TABLE {t}_{leaf}",
    "VACUUM FULL {t}",
    "VACUUM FULL {t}_{leaf}",
    "TRUNCATE {t}",
]
WRITES = [
    "INSERT INTO {t} (id, {x}) VALUES ({leaf}{digit}, {n})",
    "INSERT INTO {t} (id) VALUES ({leaf}{digit})",
    "UPDATE {t} SET {x} = {n} WHERE id % 3 = {digit}",
    "DELETE FROM {t} WHERE id = {leaf}{digit}",
]


def create(source: PgSource, number: int) -> None:
    name, columns = f"app.t{number}", "a int, b int, c text"
    source.sql(
        [
            f"CREATE TABLE {name} (id int PRIMARY KEY, {columns})",
            f"CREATE TABLE {name} (id int, {columns}); ALTER TABLE {name} REPLICA IDENTITY FULL",
            f"CREATE TABLE {name} (id int PRIMARY KEY, {columns}) PARTITION BY RANGE (id); "
            f"CREATE TABLE {name}_0 PARTITION OF {name} FOR VALUES FROM (0) TO (9)",
        ][number % 3],
        f"INSERT INTO {name} SELECT i, i + 10, i + 20, i + 30 FROM generate_series(0, 5) i",
    )


def work(source: PgSource, chance: random.Random) -> None:
    """The server refuses the statements that do not fit the table."""
    with closing(source.connect()) as connection, connection.cursor() as cursor:
        for _ in range(TABLES * 16):
            statement = chance.choice(chance.choice([ALTERATIONS, WRITES])).format(
                t=f"app.t{chance.randrange(TABLES)}",
                x=chance.choice(NAMES),
                y=chance.choice(NAMES),
                type=chance.choice(TYPES),
                n=chance.randrange(1000),
                leaf=chance.randrange(3),
                digit=chance.randrange(3),
            )
            with suppress(psycopg2.ProgrammingError, psycopg2.IntegrityError):
                cursor.execute(statement)


@pytest.mark.long
@pytest.mark.parametrize("seed", range(2))
def test_no_column_is_mistaken(source: PgSource, agent: Agent, seed: int) -> None:
    chance = random.Random(seed)
    for number in range(TABLES):
        create(source, number)
    agent.catch_up()
    for live in [False, True, False] * 2:
        if live:
            agent.start()
        work(source, chance)
        agent.kill()
        agent.catch_up()
        require_equal(source, agent)
    assert agent.output().count("is altered in place") > TABLES
