"""In a backlog the next batch is gathered before the last commit's outcome is known."""

import pytest
from steps import failure, settle

from lab import require_equal
from lab.sample import copies
from lab.workload import numbers

BATCHES = 12
ROWS = 500
SMALL_BATCHES = 'batch = { max_size = "256kB"; };'


def flood(source):
    """Transactions of 200 kB on both tables. A lost or repeated one shows in `bag`."""
    for batch in range(1, BATCHES + 1):
        rows = f"SELECT {batch * ROWS} + n, RPAD({batch * ROWS} + n, 200, 'x') FROM {numbers(ROWS)}"
        source.sql("BEGIN", f"INSERT INTO app.t {rows}", f"INSERT INTO app.bag {rows}", "COMMIT")


@pytest.mark.parametrize("batch", [BATCHES // 2, BATCHES], ids=["midway", "last"])
@pytest.mark.parametrize("timing", ["", "DEFERRABLE INITIALLY DEFERRED"], ids=["merge", "commit"])
def test_a_refused_batch_fails_its_table_and_costs_the_others_nothing(
    source, new_agent, batch, timing
):
    agent = new_agent(settings=SMALL_BATCHES)
    agent.catch_up()
    agent.sql(
        f"UPDATE app.t SET note = id; UPDATE app.t SET note = rpad('{batch * ROWS + 1}', 200, 'x')"
        f" WHERE id = 1; ALTER TABLE app.t ADD UNIQUE (note) {timing}"
    )
    flood(source)
    agent.start()
    failure(agent, "app.t", "23505")
    settle(source, agent, "app.bag")
    assert copies(agent) == {"app.t": 1, "app.bag": 1}
    assert agent.value("SELECT max(id) FROM app.t") <= batch * ROWS


def test_a_checkpoint_that_moved_voids_the_batches_behind_it(source, new_agent):
    agent = new_agent(settings=SMALL_BATCHES)
    agent.catch_up()
    agent.start()
    source.sql("UPDATE app.t SET note = 'elected'")
    agent.wait()
    agent.sql("UPDATE _tailrace.streams SET sequence = sequence + 1")
    flood(source)
    agent.wait_for_output("moved the checkpoint")
    agent.wait()
    require_equal(source, agent)
    assert copies(agent) == {"app.t": 1, "app.bag": 1}


def test_a_commit_that_was_only_sent_is_no_progress(source, agent):
    agent.catch_up()
    agent.sql(
        "CREATE FUNCTION app.cut() RETURNS trigger LANGUAGE plpgsql"
        " AS $$BEGIN PERFORM pg_terminate_backend(pg_backend_pid()); RETURN NULL; END$$;"
        "CREATE TRIGGER x AFTER INSERT ON app.t EXECUTE FUNCTION app.cut()"
    )
    flood(source)
    assert "giving up" in agent.run("run", "--until-caught-up", expect=1).stderr
    agent.sql("DROP TRIGGER x ON app.t")
    agent.catch_up()
    require_equal(source, agent)
