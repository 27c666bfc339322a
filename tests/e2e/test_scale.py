"""A transaction far larger than memory, and a stream of many tables."""

from contextlib import suppress
from pathlib import Path

import pytest

from lab import until
from lab.workload import Repeat, numbers

MB = 1 << 20


def spilled_bytes(agent, folder):
    """The size of the files that the agent has open in the folder, be they named or not."""
    total = 0
    for descriptor in Path(f"/proc/{agent.require_alive().pid}/fd").iterdir():
        with suppress(FileNotFoundError):  # It was closed meanwhile.
            if descriptor.readlink().is_relative_to(folder):
                total += descriptor.stat().st_size
    return total


@pytest.mark.long
def test_an_800_mb_transaction_fits_in_128_mb(lab, source, new_agent, tmp_path):
    rows, row_bytes = 204_800, 4096
    source.sql(
        "CREATE TABLE app.big (id INT PRIMARY KEY, body TEXT)",
        "CREATE TABLE app.marks (id INT PRIMARY KEY)",
    )
    agent = new_agent(env={"TMPDIR": str(tmp_path)})
    agent.start()
    agent.wait()
    states, spills = set(), [0]

    def look():
        states.update(agent.sql("SELECT count(*), (SELECT count(*) FROM app.big) FROM app.marks"))
        spills.append(spilled_bytes(agent, tmp_path))

    look()
    source.sql(
        "BEGIN",
        "INSERT INTO app.marks VALUES (1)",
        f"INSERT INTO app.big SELECT n, REPEAT(SHA2(n, 256), {row_bytes // 64}) "
        f"FROM {numbers(rows)} ORDER BY n",
        "UPDATE app.big SET body = 'changed' WHERE id = 1",
        "DELETE FROM app.big WHERE id = 2",
        "INSERT INTO app.marks VALUES (2)",
        "COMMIT",
    )
    with Repeat(look, 0.5):
        agent.wait(500)
    look()

    assert states == {(0, 0), (2, rows - 1)}
    if b"san_init" not in lab.binary.read_bytes():  # A sanitizer holds memory of its own.
        assert agent.peak_memory_bytes() <= 128 * MB
    assert agent.sql(
        "SELECT id, body FROM app.big WHERE id <= 2 OR body IS DISTINCT FROM "
        f"repeat(encode(sha256(id::text::bytea), 'hex'), {row_bytes // 64}) LIMIT 5"
    ) == [(1, "changed")]
    assert agent.table("app.big")["copies"] == 1
    assert max(spills) > 128 * MB
    until(lambda: spilled_bytes(agent, tmp_path))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.long
def test_a_thousand_tables_are_copied_and_streamed(source, agent):
    tables = range(1000)
    source.sql(
        *(f"CREATE TABLE app.t{n} (id INT PRIMARY KEY, v INT)" for n in tables),
        *(f"INSERT INTO app.t{n} VALUES (1, {n}), (2, 0), (3, 0)" for n in tables),
    )
    agent.start()
    agent.wait(280)
    source.sql(
        *(f"UPDATE app.t{n} SET v = -{n} WHERE id = 2" for n in tables),
        "BEGIN",
        *(f"UPDATE app.t{n} SET id = 4 WHERE id = 3" for n in tables),
        "COMMIT",
    )
    agent.wait(280)

    everything = " UNION ALL ".join(f"SELECT {n}, id, v FROM app.t{n}" for n in tables)
    wanted = [row for n in tables for row in ((n, 1, n), (n, 2, -n), (n, 4, 0))]
    assert sorted(agent.sql(everything)) == wanted
    assert [(t["state"], t["copies"]) for t in agent.tables()] == [("streaming", 1)] * len(tables)
