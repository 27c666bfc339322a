"""The results as a small SVG with no background, in colours that suit light and dark pages."""

from collections.abc import Iterator
from html import escape
from statistics import median
from typing import NamedTuple

from lab import Failure

from . import targets
from .workload import TAILRACE

WIDTH, LEFT, SPAN, ROW = 720, 190, 400, 20
INK, OURS, THEIRS, MISSED = "#7d8590", "#2f81f7", "#9aa4af", "#db6d28"


class Bar(NamedTuple):
    name: str
    value: float
    label: str
    colour: str


class Panel(NamedTuple):
    title: str
    bars: list[Bar]
    limit: float = 0


def text(x: float, y: float, words: str, more: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{more}>{escape(words)}</text>'


def panels(results: targets.Results) -> Iterator[Panel]:
    bars = []
    for measure, values in targets.measured(results):
        if measure.bar:
            value = measure.summary(values)
            label, colour = ("", OURS) if measure.met(value) else (", missed", MISSED)
            bars.append(Bar(measure.bar, value, measure.form.format(value) + label, colour))
    if bars:
        limit = targets.AGAINST_PSQL
        yield Panel(f"tailrace's time against psql's (target: at most {limit}x)", bars, limit)
    for workload in ("backlog", "snapshot"):
        if result := results.get(workload):
            times = sorted((median(r["seconds"] for r in rs), n) for n, rs in result.runs.items())
            bars = [Bar(n, s, f"{s:.1f} s", OURS if TAILRACE in n else THEIRS) for s, n in times]
            yield Panel(f"Time for the {workload} of {result.title}", bars)


def draw(panel: Panel, top: int) -> Iterator[str]:
    unit = SPAN / max(panel.limit, *(bar.value for bar in panel.bars))
    yield text(8, top + 14, panel.title, ' font-weight="bold"')
    for number, bar in enumerate(panel.bars, 1):
        y, width = top + 4 + number * ROW, max(1, bar.value * unit)
        yield text(LEFT - 8, y + 11, bar.name, ' text-anchor="end"')
        yield f'<rect x="{LEFT}" y="{y}" width="{width:.0f}" height="14" fill="{bar.colour}"/>'
        yield text(LEFT + max(width, panel.limit * unit) + 6, y + 11, bar.label)
    if panel.limit:
        line = f"M{LEFT + panel.limit * unit:.0f} {top + ROW}v{len(panel.bars) * ROW + 2}"
        yield f'<path d="{line}" stroke="{INK}" stroke-dasharray="3 2"/>'


def svg(results: targets.Results) -> str:
    shapes, top = [], 4
    for panel in panels(results):
        shapes += draw(panel, top)
        top += (len(panel.bars) + 2) * ROW
    if not shapes:
        raise Failure("--chart needs the snapshot or a backlog among the workloads")
    size = f'width="{WIDTH}" height="{top - 12}" viewBox="0 0 {WIDTH} {top - 12}"'
    style = f'font-family="sans-serif" font-size="13" fill="{INK}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>'
    return "\n".join([head, *shapes, "</svg>\n"])
