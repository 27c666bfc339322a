"""Inject faults at random under a workload, and check that nothing is lost or repeated."""

import argparse
import random
import re
import shutil
import sys
import tempfile
import time
from pathlib import Path

from generator.servers import POSTGRES, add_server_options, open_lab, start_source
from lab import Failure, installs
from lab.support import last_lines

from . import KINDS, POSTGRES_KINDS, Rig, Storm, points, resources


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev chaos", description=__doc__)
    length = parser.add_mutually_exclusive_group().add_argument
    length("--faults", type=int, default=1000, help="how many must fire (1000)")
    length("--minutes", type=float, help="how long to go on instead")
    add = parser.add_argument
    add("--seed", type=int, default=random.randrange(10**9), help="of faults and work (random)")
    add("--only", default="", metavar="TEXT", help="only the faults whose name holds this")
    add("--without", action="append", default=[], metavar="TEXT", help="leave those faults out")
    add("--resources", action="store_true", help="watch one process for leaks, for 30 minutes")
    add("--source-postgres", metavar="VERSION", help="capture from this PostgreSQL, not MySQL")
    add_server_options(parser, "build/faults/tailrace")
    given = parser.parse_args()
    given.kinds = [
        name
        for name, kind in KINDS.items()
        if given.only in name
        and (name in POSTGRES_KINDS or not given.source_postgres)
        and not any(text in name for text in given.without)
        and not (given.resources and kind.ends_process)
    ]
    if not given.kinds:
        parser.error("those options leave no kind of fault")
    if given.faults < 1 or (given.minutes is not None and not given.minutes > 0):
        parser.error("--faults and --minutes must be above 0")
    return given


def count_faults(storm: Storm, given: argparse.Namespace) -> None:
    began = time.monotonic()
    while (
        time.monotonic() - began < given.minutes * 60
        if given.minutes
        else storm.fired.total() < given.faults
    ):
        storm.step()
        if len(storm.history) % 100 == 0:
            print(f"{storm.fired.total()} faults in {time.monotonic() - began:.0f} s", flush=True)


def watch_resources(storm: Storm, given: argparse.Namespace) -> None:
    """Samples are taken after each recovery, when the agent is streaming."""
    began, pid = time.monotonic(), storm.rig.agent.require_alive().pid
    periods: list[resources.Period] = []
    print(resources.HEADING, flush=True)
    for number in range(1, resources.PERIODS + 1):
        end, samples = (given.minutes or 30) * 60 * number / resources.PERIODS, []
        while not samples or samples[-1].seconds < end:
            storm.step()
            samples.append(resources.sample(pid, time.monotonic() - began))
        periods.append(resources.Period(samples))
        print(periods[-1], flush=True)
    print(len(re.findall("fault point .* fires", storm.rig.agent.output())), "fault points fired")
    if problem := resources.growth(periods):
        raise Failure(problem)


def keep_evidence(storm: Storm) -> str:
    rig, kept = storm.rig, Path(tempfile.mkdtemp(prefix="tailrace-chaos-"))
    for log in rig.lab.home.glob("*.log"):
        shutil.copy(log, kept)
    (kept / "faults.txt").write_text("\n".join([*storm.history, ""]))
    (kept / "generated.sql").write_text("\n".join([*rig.source.script, ""]), encoding="utf-8")
    return (
        f"The last faults: {', '.join(storm.history[-3:])}\n"
        f"The logs are in {kept}, and {rig.agent.log.name} ends:\n{last_lines(rig.agent.log, 12)}"
    )


def main() -> None:
    given = parse_arguments()
    print(f"seed {given.seed}", flush=True)
    with open_lab(given) as lab:
        version = given.source_postgres
        server = lab.pgsource(version, *POSTGRES) if version else start_source(lab, given)
        server.reset()
        rig = Rig(lab, server, given.seed, points.PERIODIC if given.resources else "")
        storm = Storm(rig, given.seed, given.kinds)
        with rig:
            try:
                (watch_resources if given.resources else count_faults)(storm, given)
                rig.finish()
            except Exception as error:
                print(f"seed {given.seed} failed: {error}\n{keep_evidence(storm)}", flush=True)
                raise
            finally:
                print(storm.summary(), flush=True)
    print("Nothing was lost or repeated.")


if __name__ == "__main__":
    try:
        main()
    except (Failure, installs.Unavailable) as reason:
        sys.exit(f"chaos: {reason}")
