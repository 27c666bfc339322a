"""Runs one command, and takes its time and the resources of its own processes."""

import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from lab import Agent, Failure, Lab, MySQL, PgSource
from lab.support import plain_environment, spawn

STREAM = "bench"


@dataclass(frozen=True)
class Measurement:
    seconds: float
    cpu_seconds: float  # of the clients, not the servers
    peak_bytes: int  # resident, in the largest process
    output: str = ""


def measure(*command: str | Path) -> Measurement:
    # wait4() here would report this interpreter's memory, which a child holds until its exec.
    with tempfile.NamedTemporaryFile("r") as usage:
        timed = ["time", "--format=%U %S %M", f"--output={usage.name}", "--"]
        timed += ["setpriv", "--pdeathsig=KILL", "--", *map(str, command)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        start = time.monotonic()
        with spawn(timed, env=plain_environment(), **pipes) as process:
            output, _ = process.communicate()
        seconds = time.monotonic() - start
        if process.returncode:
            raise Failure(f"{command[0]} exited {process.returncode}:\n{output[-4000:]}")
        user, system, peak_kb = usage.read().split()
    return Measurement(seconds, float(user) + float(system), int(peak_kb) * 1024, output)


def catch_up(lab: Lab, source: MySQL | PgSource, database: str) -> Measurement:
    """tailrace with its default settings, from its start to its exit."""
    agent = Agent(lab, source.url, database=database, stream=STREAM)
    return measure(lab.binary, "run", "--until-caught-up", "-c", agent.config)


def psql(lab: Lab, database: str) -> list[str]:
    """The command for a session with the agent's own role."""
    program = str(lab.postgres.bin / "psql")
    return [program, "-Xq", "--set=ON_ERROR_STOP=1", lab.postgres.url(database)]
