"""Where the time of one job goes, in every process, by `perf record`."""

import re
import subprocess
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path

from lab import Failure, Lab, MySQL, PgSource
from lab.support import spawn

SYMBOLS = 12
KERNEL = "[kernel.kallsyms]"
IDLE = "idle"
OTHERS = "others"
SAMPLE = re.compile(r"\s*(.+?)\s+(\d+)/(\d+)\s+[0-9a-f]+ (.+) \((.+)\)")

# perf records until its command ends. This one says when it has begun, and ends with its input.
RECORD = ["perf", "record", "--quiet", "--all-cpus", "--no-buildid", "--freq=999"]
HOLD = ["sh", "-c", "echo; exec cat"]


def record(file: Path, job: Callable[[], object]) -> None:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with spawn([*RECORD, f"--output={file}", "--", *HOLD], text=True, **pipes) as perf:
        if perf.stdout.readline():
            job()
        _, errors = perf.communicate()
    if perf.returncode:
        raise Failure(f"--profile needs perf, and root or kernel.perf_event_paranoid=0:\n{errors}")


def samples(file: Path, source_pid: int, agent: str) -> dict[str, Counter[tuple[str, str]]]:
    """For each process, or thread of the agent, the count at each library and symbol."""
    command = ["perf", "script", f"--input={file}", "--fields=comm,pid,tid,ip,sym,dso"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    found = [match.groups() for line in lines if (match := SAMPLE.fullmatch(line))]
    agents = {pid for name, pid, *_ in found if name == agent}
    counts: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
    for name, pid, thread, symbol, library in found:
        if pid in agents:
            named = "other threads" if name == agent else name
            owner = f"tailrace, {'main thread' if thread == pid else named}"
        elif int(pid) == source_pid and name != "postgres":
            owner = "mysqld"
        else:
            owner = {"postgres": "postgres", "swapper": IDLE}.get(name, OTHERS)
        counts[owner][Path(library).name, symbol] += 1
    return counts


def place(library: str, symbol: str) -> str:
    return f"unnamed in `{library}`" if symbol == "[unknown]" else f"`{symbol[:60]}`"


def profile(lab: Lab, source: MySQL | PgSource, job: Callable[[], object]) -> str:
    """As Markdown."""
    file = lab.home / "perf.data"
    record(file, job)
    counts = samples(file, source.process.pid, lab.binary.name[:15])
    file.unlink()
    counts.pop(IDLE, None)
    total = sum(count.total() for count in counts.values())
    lines = ["| Process | Of busy time | In the kernel | Top symbols, of its own time |"]
    lines.append("|---|---|---|---|")
    for owner, count in sorted(counts.items(), key=lambda item: -item[1].total()):
        own = count.total()
        kernel = sum(n for (library, _), n in count.items() if library == KERNEL)
        top = ", ".join(
            f"{place(*where)} {n / own:.0%}"
            for where, n in count.most_common(SYMBOLS * (owner != OTHERS))
        )
        lines.append(f"| {owner} | {own / total:.0%} | {kernel / own:.0%} | {top} |")
    return "\n".join(lines)
