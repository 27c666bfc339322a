"""Copies that take long: they outlast the binlog, come in even ranges, and hold no one up."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import require_equal, until
from lab.copying import counter, make_rows_look_huge, range_count
from lab.proxy import Proxy
from lab.workload import numbers

ROWS = 4000
TEXT = "CONCAT(ELT(n % 4 + 1, 'a', 'A', 'b', 'B'), n, ELT(n % 3 + 1, '', ' ', '\\t'))"
# Each key's columns, their values in row n, and the index.
KEYS = {
    "sparse": ("a BIGINT", "IF(n % 10, n, -n * n * n * 1000)", "a"),
    "skewed": ("a INT, b INT, c INT", "IF(n % 100, 7, n), n % 2, n", "a, b DESC, c"),
    "padded": ("a VARCHAR(20) COLLATE utf8mb4_general_ci", TEXT, "a"),
    "unpadded": ("a VARCHAR(20)", TEXT, "a"),
    "latin": ("a CHAR(20) CHARSET latin1, b INT", "ELT(n % 4 + 1, 'ä', 'Ä ', 'z', 'Z'), n", "a, b"),
    "labelled": ("a ENUM('z', 'm', 'a', 'b'), b INT", "IF(n % 9, 2, n % 4 + 1), n", "a, b"),
    "labelled_last": ("a INT, b ENUM('z', 'm', 'a')", "n DIV 3, n % 3 + 1", "a, b"),
}
RECORD_RANGES = """
CREATE TABLE public.cuts AS SELECT epoch, number, row_count FROM _tailrace.ranges;
CREATE FUNCTION public.record() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS
  'BEGIN INSERT INTO public.cuts VALUES (NEW.epoch, NEW.number, NEW.row_count); RETURN NEW; END';
CREATE TRIGGER record AFTER INSERT ON _tailrace.ranges FOR EACH ROW EXECUTE FUNCTION public.record()
"""


def rate(text):
    return f'snapshot = {{ max_rate = "{text}/s"; }};'


def fill_beyond_the_sockets(source, key):
    """A table that is read by one SELECT, which cannot end unless its rows are taken."""
    source.sql(
        "SET sql_log_bin = 0",
        f"CREATE TABLE app.t (id FLOAT(9,1) {key}, pad TEXT)",
        f"INSERT INTO app.t SELECT n, REPEAT('x', 4000) FROM {numbers(6000)}",
    )


def wait_for_a_range(agent):
    loaded = range_count(agent)
    until(lambda: range_count(agent) <= loaded and "no range is added")


def alter(source):
    """Fails if a read keeps it waiting."""
    source.sql("SET lock_wait_timeout = 20", "ALTER TABLE app.t ADD v INT DEFAULT 3")


def test_a_copy_outlasts_the_binlog(source, new_agent):
    source.sql(
        "CREATE TABLE app.t (id INT PRIMARY KEY, v INT, pad TEXT)",
        f"INSERT INTO app.t SELECT n, 0, REPEAT('x', 1000) FROM {numbers(ROWS)}",
    )
    agent = new_agent("app.*", rate("100kB"))
    steps = itertools.count(1)

    def write_and_rotate():
        """In a range that is loaded, and in one that is not."""
        n = next(steps)
        source.sql(
            f"UPDATE app.t SET v = {n} WHERE id IN ({n}, {ROWS - n})",
            f"UPDATE app.t SET id = -id WHERE id = {ROWS // 2 + n}",
            "FLUSH BINARY LOGS",
        )
        head = source.sql("SHOW BINARY LOGS")[-1][0]
        until(lambda: head not in agent.value(position) and "the stream is in an older file")

    position = "SELECT position FROM _tailrace.streams"
    for _ in range(2):
        agent.start()
        wait_for_a_range(agent)
        write_and_rotate()
        source.purge()
        wait_for_a_range(agent)
        write_and_rotate()
        agent.kill()
        source.purge()
    assert agent.table("app.t")["state"] == "copying"
    agent.configure(settings="")
    agent.catch_up()
    require_equal(source, agent)
    assert agent.table("app.t")["copies"] == 1


def test_ranges_are_even_and_read_through_the_index(source, agent):
    source.sql("CREATE TABLE app.empty (id INT PRIMARY KEY)")
    agent.catch_up()
    agent.sql(RECORD_RANGES)
    for name, (columns, values, key) in KEYS.items():
        source.sql(
            f"CREATE TABLE app.{name} ({columns}, pad LONGBLOB NOT NULL, PRIMARY KEY ({key})) "
            "STATS_AUTO_RECALC = 0",
            f"INSERT INTO app.{name} SELECT {values}, '' FROM {numbers(ROWS)}",
        )
        make_rows_look_huge(source, name, per_range=400)
    if not source.mariadb:
        source.sql("SET GLOBAL range_optimizer_max_mem_size = 1")
    walks = ["Handler_read_next", "Handler_read_prev"]
    walked = -sum(counter(source, name) for name in walks)
    scanned = -counter(source, "Handler_read_rnd_next")
    agent.catch_up()
    walked += sum(counter(source, name) for name in walks)
    scanned += counter(source, "Handler_read_rnd_next")
    require_equal(source, agent)

    cuts = agent.sql("SELECT array_agg(row_count ORDER BY number) FROM cuts GROUP BY epoch")
    assert len(cuts) == len(KEYS)
    for (counts,) in cuts:
        assert sum(counts) == ROWS
        # The first ones grow to the full size, and the last is what remains.
        assert len(set(counts[-6:-1])) == 1
        assert 400 <= max(counts) == counts[-2] <= 420
    # Each row is passed once to find a bound, and once to be read. The catalog adds some.
    assert walked + scanned < 2.5 * ROWS * len(KEYS)


@pytest.mark.not_mariadb("its limit is max_statement_time")
def test_a_time_limit_is_not_taken_for_the_end(source, new_agent):
    fill_beyond_the_sockets(source, "PRIMARY KEY")
    source.sql("SET GLOBAL max_execution_time = 1")
    exempt = new_agent()
    exempt.catch_up()
    source.sql("SET GLOBAL max_execution_time = 0")
    assert "3024" not in exempt.output()
    require_equal(source, exempt)

    overdue = "SELECT 1 FROM information_schema.processlist WHERE command = 'Execute' AND time > 1"
    with Proxy(source.port) as proxy:
        proxy.rewrites = {b"range_optimizer_max_mem_size = 0": b"max_execution_time = 900"}
        proxy.stall_after(100_000)
        forced = new_agent(
            source=proxy.reroute(source.url), source_settings='tls = { mode = "disabled"; };'
        )
        forced.start()
        proxy.wait_for_stall()
        proxy.rewrites = {}
        until(lambda: not source.sql(overdue) and "the read is within its time")
        proxy.resume()
        forced.wait_for_output("copying waits.*3024")
        forced.wait()
    require_equal(source, forced)


@pytest.mark.parametrize("key", ["", "PRIMARY KEY"], ids=["throttled view", "blocked range"])
def test_a_read_gives_way_to_ddl(source, postgres, new_agent, key):
    fill_beyond_the_sockets(source, key)
    with Proxy(postgres.port) as proxy:
        agent = new_agent("app.*", "" if key else rate("100kB"))
        agent.warehouse = proxy.reroute(agent.warehouse)
        agent.configure()
        proxy.stall_after(200_000)
        agent.start()
        proxy.wait_for_stall()
        if not key:
            proxy.resume()
        alter(source)
        proxy.resume()
        agent.stop()
        agent.configure(settings="")
        agent.catch_up()
    require_equal(source, agent)


def test_a_read_that_is_given_up_keeps_no_lock(source, new_agent):
    fill_beyond_the_sockets(source, "")
    agent = new_agent("app.*", rate("100kB"))
    agent.start()
    blocked = "SELECT 1 FROM information_schema.processlist WHERE command = 'Execute' AND time > 1"
    until(lambda: not source.sql(blocked) and "no read waits for the agent")
    agent.stop()
    alter(source)


def test_verify_gives_way_to_ddl(source, agent, new_agent):
    fill_beyond_the_sockets(source, "")
    agent.start()
    agent.wait()
    with Proxy(source.port) as proxy, ThreadPoolExecutor() as pool:
        verifier = new_agent(source=proxy.reroute(source.url), database=agent.database)
        proxy.stall_after(200_000)
        verdict = pool.submit(verifier.call, "verify")
        proxy.wait_for_stall()
        try:
            alter(source)
        finally:
            proxy.resume()
        assert "no difference" in verdict.result()
    assert "gave way" in verifier.output()


def test_a_restart_touches_only_the_added_and_removed_tables(source, new_agent):
    names = ("kept", "removed", "added", "copying")
    source.sql(
        *(f"CREATE TABLE app.{name} (id INT PRIMARY KEY, pad TEXT)" for name in names),
        *(f"INSERT INTO app.{name} VALUES (0, '')" for name in names),
        f"INSERT INTO app.copying SELECT n + 1, REPEAT('x', 1000) FROM {numbers(ROWS)}",
    )
    agent = new_agent("app.kept, app.removed")
    agent.catch_up()
    stored = "SELECT tableoid, xmin::text, * FROM app.{} WHERE id = 0"
    before = {name: agent.sql(stored.format(name)) for name in ("kept", "removed")}
    agent.configure("app.kept, app.removed, app.copying", rate("100kB"))
    agent.start()
    wait_for_a_range(agent)
    agent.stop()

    source.sql(*(f"INSERT INTO app.{name} VALUES (1, '')" for name in names))
    agent.configure("app.kept, app.added, app.copying", "")
    agent.catch_up()
    require_equal(source, agent, "app.kept, app.added, app.copying")
    assert {table["copies"] for table in agent.tables()} == {1}
    assert before == {name: agent.sql(stored.format(name)) for name in before}
    assert agent.value("SELECT count(*) FROM app.removed") == 1

    agent.configure("app.*")
    agent.catch_up()
    require_equal(source, agent)
    assert [table["name"] for table in agent.tables() if table["copies"] > 1] == ["app.removed"]


def test_a_key_that_becomes_anothers_text_during_the_copy_is_noticed(source, new_agent):
    def insert_in_mid_copy(name, key):
        source.sql(
            f"CREATE TABLE app.{name} (k VARCHAR(9) COLLATE utf8mb4_bin PRIMARY KEY, pad TEXT)",
            f"INSERT INTO app.{name} SELECT CONCAT('a', n), REPEAT('x', 1000) FROM {numbers(ROWS)}",
            f"INSERT INTO app.{name} VALUES ('!␀', '')",
        )
        agent = new_agent(f"app.{name}", 'snapshot = { max_rate = "100kB/s"; workers = 1; };')
        agent.start()
        wait_for_a_range(agent)
        agent.stop()
        source.sql(f"INSERT INTO app.{name} VALUES ('{key}', '')")
        agent.configure(settings="")
        return agent

    agent = insert_in_mid_copy("twins", r"!\0")
    agent.call("run", "--until-caught-up", expect=3)
    assert "U+2400" in agent.table("app.twins")["error"]

    agent = insert_in_mid_copy("fine", "z␀")  # A later range holds this very row.
    agent.catch_up()
    require_equal(source, agent, "app.fine")
