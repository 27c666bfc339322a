"""Plays the SQL cases of tests/cases, whose format doc/development.md describes."""

import re
from pathlib import Path

from .agent import Agent
from .lab import Lab
from .mysql import MySQL
from .oracle import require_equal
from .support import Failure

HEADER = re.compile(r"^-- (needs|flavour|gtid|tables|compare|copies): (.*)$", re.MULTILINE)
STEP = re.compile(r"^-- @(\S+) ?(.*)$|^(?!--|$)((?s:.*?));$", re.MULTILINE)


class Case:
    def __init__(self, path: Path) -> None:
        source = path.read_text(encoding="utf-8")
        self.name = f"{path.parent.name}/{path.stem}"
        self.header = dict(HEADER.findall(source))
        self.tables = self.header.get("tables", "app.*")
        self.compared = self.header.get("compare", self.tables)
        self.steps = [*STEP.findall(source), ("sync", "", "")]

    def suits(self, server: MySQL) -> bool:
        needs = tuple(map(int, self.header.get("needs", "0").split(".")))
        flavour = self.header.get("flavour", server.name).split()[0]
        if flavour.lower() != server.name.lower():
            return False
        wrong_mode = "off" if server.gtid else "on"
        return server.version >= needs and self.header.get("gtid") != wrong_mode

    def catch_up(self, server: MySQL, agent: Agent) -> None:
        agent.catch_up()
        require_equal(server, agent, self.compared)

    def follow(self, server: MySQL, agent: Agent) -> None:
        if not agent.process:
            agent.start()
        agent.wait()
        require_equal(server, agent, self.compared)

    def act(self, server: MySQL, agent: Agent, verb: str, argument: str) -> None:
        if verb == "kill":
            agent.kill()
        elif verb == "purge":
            server.purge()
        elif verb == "warehouse":
            agent.sql(argument)
        elif verb == "expect":
            query, wanted = argument.split(" => ")
            if (got := agent.value(f"SELECT ({query})::text")) != wanted:
                raise Failure(f"{query} gave {got}, not {wanted}")
        else:
            raise ValueError(f"{self.name}: no such step: @{verb}")

    def play(self, lab: Lab, server: MySQL, live: bool) -> None:
        """Play on a server just reset, with an agent that keeps running or only catches up."""
        agent = Agent(lab, server.url, self.tables)
        session = server.connect("app")
        for verb, argument, statement in self.steps:
            if statement:
                session.cursor().execute(statement)
            elif verb == "sync":
                (self.follow if live else self.catch_up)(server, agent)
            elif verb == "reconnect":
                session = server.reconnect(session)
            elif verb == "restart-mysql":
                server.restart()
                session = server.connect("app")
            else:
                self.act(server, agent, verb, argument)
        session.close()
        if live:
            agent.stop()
        again = [table["name"] for table in agent.tables() if table["copies"] > 1]
        if again and self.header.get("copies") != "allowed":
            raise Failure(f"copied {again} again, where the log was enough")

    def snapshot(self, lab: Lab, server: MySQL) -> None:
        """Copy the state that play() left into a new warehouse."""
        self.catch_up(server, Agent(lab, server.url, self.tables))
