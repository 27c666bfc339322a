"""Interrupted copies and new settings."""

import signal

from lab import require_equal, until
from lab.sample import SLOW, TABLE, copies, fill, loaded_ranges, wait_for_ranges
from lab.workload import numbers


def test_a_copy_goes_on_from_its_ranges(source, new_agent):
    source.sql(TABLE)
    fill(source)
    agent = new_agent("app.*", SLOW)
    agent.start()
    wait_for_ranges(agent)
    agent.kill()
    loaded = loaded_ranges(agent)
    source.sql("UPDATE app.t SET v = 'later' WHERE id % 7 = 0", "DELETE FROM app.t WHERE id < 3")
    agent.start()
    until(lambda: not loaded_ranges(agent) > loaded and "the same ranges are not added to")
    agent.stop()
    agent.configure(settings="")
    agent.catch_up()
    require_equal(source, agent)
    assert copies(agent) == {"app.t": 1}


def test_sighup_touches_only_the_added_and_removed_tables(source, new_agent):
    names = ("kept", "removed", "added")
    source.sql(*(f"CREATE TABLE app.{name} (id INT PRIMARY KEY)" for name in names))
    agent = new_agent("app.kept, app.removed")
    agent.start()
    agent.wait()

    agent.configure(settings="no_such_setting = 1;")
    agent.process.send_signal(signal.SIGHUP)
    agent.wait_for_output("(?s)no_such_setting.*keeping the settings in force")
    agent.configure("app.kept, app.added", "")
    agent.process.send_signal(signal.SIGHUP)
    agent.wait_for_output("the new settings are in force")
    source.sql(*(f"INSERT INTO app.{name} VALUES (1)" for name in names))
    agent.wait()
    require_equal(source, agent, "app.kept, app.added")
    assert copies(agent) == {f"app.{name}": 1 for name in names}
    assert agent.table("app.removed")["state"] == "dropped"
    assert agent.sql("TABLE app.removed") == []
    agent.stop()


def test_a_spill_directory_that_is_gone_is_waited_for(source, new_agent, tmp_path):
    spill = tmp_path / "spill"
    spill.mkdir()
    source.sql(TABLE)
    agent = new_agent("app.*", f'spill_dir = "{spill}";')
    agent.start()
    agent.wait()
    spill.rmdir()
    source.sql(f"INSERT INTO app.t SELECT n, REPEAT('x', 10000) FROM {numbers(600)}")
    agent.wait_for_output("Set spill_dir")
    spill.mkdir()
    agent.wait()
    require_equal(source, agent)
    assert copies(agent) == {"app.t": 1}
