"""The results as Markdown."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from statistics import median

from lab import Lab, MySQL

from . import targets
from .workload import Figures, Result

# A column's heading, its format, and its value from a run and the count of changes.
Column = tuple[str, str, Callable[[Figures, int], float]]


def plain(heading: str, form: str, figure: str, unit: float = 1) -> Column:
    return heading, form, lambda run, _: run[figure] / unit


def per_change(heading: str, figure: str) -> Column:
    return heading, "{:.1f} µs", lambda run, changes: run[figure] / changes * 1e6


def share(heading: str, figure: str) -> Column:
    return heading, "{:.3f}%", lambda run, _: run[figure] / run["seconds"] * 100


MEMORY = plain("Memory", "{:.0f} MB", "peak_bytes", 2**20)
PER_CHANGE = [
    per_change("Client a change", "cpu_seconds"),
    per_change("PostgreSQL a change", "postgres_cpu_seconds"),
]
TIMINGS = [
    plain("Time", "{:.2f} s", "seconds"),
    plain("Client CPU", "{:.2f} s", "cpu_seconds"),
    plain("PostgreSQL CPU", "{:z.2f} s", "postgres_cpu_seconds"),
    plain("Source CPU", "{:.2f} s", "source_cpu_seconds"),
    *PER_CHANGE,
    MEMORY,
    plain("WAL", "{:,.0f} MB", "wal_bytes", 2**20),
    plain("Catalog inserts", "{:,.0f}", "catalog_inserts"),
]
OWN_TABLES = {
    "latency": [
        *(plain(name, "{:.1f} ms", f"{name}_ms") for name in ("p50", "p99", "max")),
        *PER_CHANGE,
        MEMORY,
    ],
    "idle": [
        share("Agent CPU", "cpu_seconds"),
        share("Its backends' CPU", "postgres_cpu_seconds"),
        *(
            plain(f"{title} {what}", "{:,.0f}", f"{part}_{what}")
            for part, title in {"state": "`_tailrace`", "catalog": "Catalog"}.items()
            for what in ("bytes", "inserts", "dead")
        ),
        plain("WAL", "{:,.0f} B", "wal_bytes"),
        MEMORY,
    ],
}


def servers(lab: Lab, source: MySQL) -> str:
    postgres = lab.postgres.sql("postgres", "SHOW server_version")[0][0].split()[0]
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"{source.name} {'.'.join(map(str, source.version))} and PostgreSQL {postgres} with fsync "
        f"on, sharing {len(os.sched_getaffinity(0))} cores "
        f"({model[1] if model else os.uname().machine}) and {memory:.0f} GB with the clients."
    )


def method(runs: int, scale: float) -> str:
    return (
        f"Runs: {runs}, at scale {scale:g}. Memory is the highest of them, and the other figures "
        "are medians.\nEach ratio compares two figures of one run. Every warehouse matched the "
        "source."
    )


def markdown(headings: list[str], body: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(headings, *body, strict=True)]
    rule = ["-" * width for width in widths]
    return "\n".join(
        "| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in (headings, rule, *body)
    )


def verdicts(results: targets.Results) -> str:
    body = []
    for measure, values in targets.measured(results):
        value, show = measure.summary(values), measure.form.format
        target = verdict = ""
        if measure.limit is not None:
            target = f"at {'least' if measure.at_least else 'most'} {show(measure.limit)}"
            verdict = "met" if measure.met(value) else "missed"
        spread = f"{show(min(values))} to {show(max(values))}"
        body.append([measure.title, target, show(value), spread, verdict])
    return markdown(["Measure", "Target", "Measured", "Range", "Result"], body)


def cell(column: Column, runs: list[Figures], changes: int) -> str:
    _, form, value = column
    try:
        values = [value(run, changes) for run in runs]
    except KeyError:  # not taken of this contender
        return ""
    return form.format(max(values) if column is MEMORY else median(values))


def table(columns: list[Column], results: targets.Results) -> str:
    body = [
        [name, contender, *(cell(column, runs, result.changes) for column in columns)]
        for name, result in results.items()
        for contender, runs in result.runs.items()
    ]
    return markdown(["Workload", "Contender", *(heading for heading, *_ in columns)], body)


def description(name: str, result: Result) -> str:
    return "\n".join([f"- `{name}`: {result.title}.", *(f"  - {note}" for note in result.notes)])


def details(results: targets.Results) -> str:
    timed = {name: result for name, result in results.items() if name not in OWN_TABLES}
    tables = [table(TIMINGS, timed)] if timed else []
    tables += [table(own, {n: results[n]}) for n, own in OWN_TABLES.items() if n in results]
    legend = "\n".join(description(*item) for item in results.items())
    profiles = (f"Profile of `{n}`:\n\n{r.profile}" for n, r in results.items() if r.profile)
    return "\n\n".join([*tables, legend, *profiles])
