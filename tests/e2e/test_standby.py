"""Agents that freeze or are cut off, their standbys, and streams that share a source."""

import signal
import time

from lab import require_equal, until
from lab.proxy import Proxy
from lab.sample import SLOW, TABLE, copies, fill, wait_for_ranges, write


def test_a_frozen_agent_is_replaced_in_mid_copy(source, new_agent):
    source.sql(TABLE)
    fill(source)
    frozen = new_agent("app.*", SLOW)
    standby = new_agent("app.*", 'takeover_after = "2s";', database=frozen.database)
    frozen.start()
    wait_for_ranges(frozen)
    frozen.process.send_signal(signal.SIGSTOP)
    standby.start()
    write(source, -1)
    standby.wait()
    source.sql("DELETE FROM app.t WHERE id = -1")
    standby.wait()
    frozen.process.send_signal(signal.SIGCONT)
    frozen.wait_for_output("standing by")
    require_equal(source, standby)

    standby.kill()
    write(source, -2)
    frozen.wait()
    require_equal(source, frozen)
    assert copies(frozen) == {"app.t": 1}


def test_what_a_cut_off_agent_sent_is_void_when_it_arrives(source, postgres, new_agent):
    source.sql("CREATE TABLE app.t (id INT, v TEXT)")  # With no key, a repeated row would show.
    standby = new_agent("app.*", 'takeover_after = "2s";')
    with Proxy(postgres.port) as link:
        cut_off = new_agent(database=standby.database, warehouse=link.reroute(standby.warehouse))
        cut_off.start()
        cut_off.wait()
        standby.start()
        with standby.connect() as blocker:  # It holds the agent inside a transaction.
            blocker.cursor().execute("BEGIN; LOCK TABLE app.t")
            write(source, 1)
            until(lambda: standby.value("SELECT bool_and(granted) FROM pg_locks") and "no wait")
            link.stall_after(0)
            blocker.cursor().execute("ROLLBACK")
        write(source, 2)
        standby.wait()
        link.resume()
        cut_off.wait_for_output("standing by")
        write(source, 3)
        standby.wait()
        require_equal(source, standby)
        assert copies(standby) == {"app.t": 1}


def test_streams_with_one_name_on_one_source_do_not_displace_each_other(source, new_agent):
    source.sql(TABLE)
    agents = [new_agent(stream="same") for _ in range(2)]
    for agent in agents:
        agent.start()
        agent.wait()
    write(source, 1)
    for agent in agents:
        agent.wait()
        require_equal(source, agent)
        assert agent.output().count("reading the binlog of") == 1


def test_heartbeats_that_waited_for_a_frozen_agent_do_not_hide_its_lag(source, new_agent):
    source.sql(TABLE)
    with Proxy(source.port) as link:
        agent = new_agent(source=link.reroute(source.url))
        agent.start()
        agent.wait()
        agent.process.send_signal(signal.SIGSTOP)
        # By then the agent is due to store what it learns.
        until(lambda: agent.status()["lag_seconds"] < 6 and "little lag")
    last_contact = time.time()
    agent.process.send_signal(signal.SIGCONT)
    agent.wait_for_output("cannot connect to MySQL")
    assert time.time() - last_contact <= agent.status()["lag_seconds"]
