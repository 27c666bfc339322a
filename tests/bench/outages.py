"""How long the warehouse stands still through a failover or a takeover.

Each timing runs from the fault until a row that was written just after it is in the warehouse.
"""

import random
import signal
import time
from collections.abc import Callable
from functools import partial
from statistics import median

from lab import Agent, Failure, Lab, MySQL, require_equal
from lab.proxy import Proxy
from lab.replication import level, reset_pair, url_of
from lab.sample import TABLE, copies, write

RUNS = 3
TAKEOVER_AFTER_S = 3
POLL_S = 0.02
GIVE_UP_S = 60


class Outages:
    def __init__(self, lab: Lab, primary: MySQL, replica: MySQL) -> None:
        self.lab, self.primary, self.replica = lab, primary, replica
        self.scenarios: dict[str, Callable[[], float]] = {
            "Promotion, host list: the primary is killed": partial(self.listed, signal.SIGKILL),
            "Promotion, host list: the primary goes silent": partial(self.listed, signal.SIGSTOP),
            "Promotion, host list: the primary stays up, read-only": self.demoted,
            "Promotion, moving address: connections are cut": partial(self.moving, Proxy.cut),
            "Promotion, moving address: connections go silent": partial(self.moving, Proxy.silence),
            "Takeover after `kill -9`": partial(self.takeover, signal.SIGKILL),
            f'Takeover from a frozen agent, `takeover_after = "{TAKEOVER_AFTER_S}s"`': partial(
                self.takeover, signal.SIGSTOP
            ),
        }

    def _start(self, url: str) -> Agent:
        agent = Agent(self.lab, url, settings=f'takeover_after = "{TAKEOVER_AFTER_S}s";')
        agent.start()
        agent.wait()
        return agent

    def _time(self, agent: Agent, fault: Callable[[], object], survivor: MySQL) -> float:
        time.sleep(random.random())  # The fault may fall anywhere between two heartbeats.
        with agent.connect() as connection, connection.cursor() as cursor:
            start = time.monotonic()
            fault()
            write(survivor, 1)
            while cursor.execute("TABLE app.t") or not cursor.rowcount:
                if time.monotonic() - start > GIVE_UP_S:
                    raise Failure(f"the stream did not resume:\n{agent.output()}")
                time.sleep(POLL_S)
            seconds = time.monotonic() - start
        require_equal(survivor, agent)
        if copies(agent) != {"app.t": 1}:
            raise Failure("the table was copied again")
        return seconds

    def listed(self, fate: int) -> float:
        agent = self._start(url_of(self.primary, self.replica))
        return self._time(agent, partial(self.primary.process.send_signal, fate), self.replica)

    def demoted(self) -> float:
        agent = self._start(url_of(self.primary, self.replica))
        return self._time(agent, partial(self.primary.sql, "SET GLOBAL read_only=1"), self.replica)

    def moving(self, fate: Callable[[Proxy], None]) -> float:
        with Proxy(self.primary.port) as address:

            def move() -> None:
                address.target_port = self.replica.port
                fate(address)

            return self._time(self._start(address.reroute(self.primary.url)), move, self.replica)

    def takeover(self, fate: int) -> float:
        first = self._start(self.primary.url)
        standby = Agent(self.lab, first.source, settings=first.settings, database=first.database)
        standby.start()
        standby.wait_for_output("standing by")
        return self._time(standby, partial(first.require_alive().send_signal, fate), self.primary)

    def _run(self, scenario: Callable[[], float]) -> float:
        self.lab.forget_agents()
        self.lab.postgres.reset()
        reset_pair(self.primary, self.replica)
        self.primary.sql(TABLE)
        level(self.replica, self.primary)
        return scenario()

    def table(self, say: Callable[[str], None]) -> str:
        lines = [
            f"Until the stream resumes, over {RUNS} runs.",
            "",
            "| Outage | Median | Worst |",
            "|---|---|---|",
        ]
        for name, scenario in self.scenarios.items():
            say(name)
            seconds = [self._run(scenario) for _ in range(RUNS)]
            lines.append(f"| {name} | {median(seconds):.1f} s | {max(seconds):.1f} s |")
        return "\n".join(lines)


def trial(lab: Lab, source: MySQL, say: Callable[[str], None]) -> str:
    """Runs on two servers of its own, of the source's version."""
    if source.mariadb:
        raise Failure("the outages are timed on MySQL only")
    pair = [lab.mysql(source.release, "--log-slave-updates", "--skip-slave-start") for _ in "12"]
    table = Outages(lab, *pair).table(say)
    lab.forget_agents()
    for server in pair:
        lab.discard(server)
    return table
