"""The program's named fault points, and the work that reaches each."""

import random
import signal
from collections.abc import Callable
from typing import NamedTuple

from lab import Failure

from .rig import Rig

STRIKE_SECONDS = 10


def transfer(rig: Rig) -> None:
    rig.steady.transfer()


def large_transfer(rig: Rig) -> None:
    rig.steady.transfer(large=True)


def copy(rig: Rig) -> None:
    rig.resnapshot(rig.shaken.tables)


def prepare(rig: Rig) -> None:
    with rig.prepared():
        rig.steady.transfer()


def alter(rig: Rig) -> None:
    rig.steady.alter()


class Point(NamedTuple):
    reach: Callable[[Rig], None]
    hits: int  # how many that work makes at least
    period: int  # for an agent that lives on: every so many hits fail


POINTS = {
    "before-commit": Point(transfer, 5, 1009),
    "after-commit": Point(transfer, 5, 1013),
    "between-merges": Point(large_transfer, 3, 37),
    "spill-write": Point(large_transfer, 1, 11),
    "source-locked": Point(copy, 3, 53),
    "copy-started": Point(copy, 3, 59),
    "range-loaded": Point(copy, 4, 101),
    "before-load-finish": Point(copy, 3, 61),
    "after-load-finish": Point(copy, 3, 67),
    "publication": Point(copy, 3, 71),
    "unpark": Point(copy, 1, 43),
    "xa-prepare": Point(prepare, 1, 29),
    "xa-resolve": Point(prepare, 1, 31),
    "alter": Point(alter, 1, 23),
}
PERIODIC = ",".join(f"{name}:fail:*{point.period}" for name, point in POINTS.items())


def strike(name: str, action: str, rig: Rig, dice: random.Random) -> bool:
    """Start the agent again with one point armed, and with the work for it waiting."""
    point = POINTS[name]
    if point.reach is copy:
        rig.await_copies()
    rig.agent.require_alive()
    rig.agent.kill()
    logged = rig.watch_log()
    point.reach(rig)
    hits = rig.source.fewer_hits.get(name, point.hits)
    rig.start(f"{name}:{action}:{dice.randint(1, hits)}")
    process = rig.agent.process
    fired = rig.within(STRIKE_SECONDS, lambda: logged(f"fault point {name} fires"))
    if fired and action == "fail":
        return True
    if fired and process.wait(STRIKE_SECONDS) != -signal.SIGKILL:
        raise Failure(f"the agent exited {process.returncode} at {name}")
    rig.agent.kill()
    rig.start()
    return fired
