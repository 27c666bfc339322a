"""The results as Markdown."""

import os
from statistics import median

from lab import Lab, MySQL

from .measure import Measurement
from .workload import BASELINE, Result

HEADINGS = ["", "Time", "Range", "Against baseline", "Rows/s", "Client CPU", "Peak memory"]


def servers(lab: Lab, source: MySQL) -> str:
    postgres = lab.postgres.sql("postgres", "SHOW server_version")[0][0].split()[0]
    return (
        f"MySQL {'.'.join(map(str, source.version))} and PostgreSQL {postgres} with fsync on, "
        f"sharing {len(os.sched_getaffinity(0))} cores with the clients."
    )


def method(runs: int) -> str:
    return (
        f"Runs: {runs}. Memory is the highest of them, and the other figures are medians.\n"
        "Each ratio compares two timings of one run. Every warehouse matched the source."
    )


def cells(runs: list[Measurement], baseline: list[Measurement], rows: int) -> list[str]:
    seconds = [run.seconds for run in runs]
    ratios = [own / base.seconds for own, base in zip(seconds, baseline, strict=True)]
    return [
        f"{median(seconds):.2f} s",
        f"{min(seconds):.2f}-{max(seconds):.2f} s",
        f"{median(ratios):.2f}x",
        f"{rows / median(seconds):,.0f}",
        f"{median(run.cpu_seconds for run in runs):.2f} s",
        f"{max(run.peak_bytes for run in runs) / 2**20:.0f} MB",
    ]


def markdown(headings: list[str], body: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(headings, *body, strict=True)]
    rule = ["-" * width for width in widths]
    return "\n".join(
        "| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in (headings, rule, *body)
    )


def table(result: Result) -> str:
    workload, baseline = result.workload, result.runs[BASELINE]
    body = [[name, *cells(runs, baseline, workload.rows)] for name, runs in result.runs.items()]
    return f"{workload.title}.\nBaseline: {workload.baseline}.\n\n{markdown(HEADINGS, body)}"
