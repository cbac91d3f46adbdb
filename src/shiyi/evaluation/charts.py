"""The geometry of the report's charts. The template draws them as SVG."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import ceil, floor, log10
from typing import Any

from shiyi.evaluation.metrics import Bin


@dataclass(frozen=True)
class Point:
    """A point on a chart, with `x` and `y` scaled from 0 to 1."""

    x: float
    y: float
    caption: str
    radius: float = 2.5


@dataclass(frozen=True)
class Chart:
    """A chart. Each tick is (position from 0 to 1, text). A dashed line is at x = `marker`."""

    title: str
    x_title: str
    points: list[Point]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    marker: float | None = None


def reliability_chart(bins: Sequence[Bin]) -> Chart:
    fullest = max(each.count for each in bins)
    points = [
        Point(
            each.mean_score,
            each.share_right,
            f"{each.mean_score:.2f}: {each.share_right:.0%} (n = {each.count:,})",
            radius=2.5 + 7 * (each.count / fullest) ** 0.5,
        )
        for each in bins
    ]
    quarters = [step / 4 for step in range(5)]
    x_ticks, y_ticks = [(q, f"{q:g}") for q in quarters], [(q, f"{q:.0%}") for q in quarters]
    return Chart("Share correct", "Score", points, x_ticks, y_ticks)


def training_charts(record: Mapping[str, Any]) -> list[Chart]:
    """Return a chart for each metric that was recorded in every training epoch."""
    epochs = record.get("epochs") or []
    recalls = [
        dev["correct"] / max(dev["labelled"], 1) if (dev := epoch.get("dev")) else None
        for epoch in epochs
    ]
    series: list[tuple[str, list[Any], Callable[[float], str]]] = [
        ("Training loss", [epoch.get("loss") for epoch in epochs], "{:.3g}".format),
        ("Recall on dev", recalls, "{:.0%}".format),
        (
            "Estimated share of entities labelled",
            [epoch.get("rate") for epoch in epochs],
            "{:.0%}".format,
        ),
    ]
    return [
        _curve(title, values, formatted, record.get("kept_epoch"))
        for title, values, formatted in series
        if values and None not in values
    ]


def _curve(
    title: str, values: Sequence[float], formatted: Callable[[float], str], kept: int | None
) -> Chart:
    def x_of(epoch: int) -> float:
        return (epoch - 1) / (len(values) - 1) if len(values) > 1 else 0.5

    step = _round_step(max(*values, 0.04) / 4)
    steps = max(ceil(max(values) / step), 1)
    points = [
        Point(x_of(epoch), max(value, 0) / (steps * step), f"{epoch}: {formatted(value)}")
        for epoch, value in enumerate(values, 1)
    ]
    every = int(_round_step(max(len(values) / 8, 1)))
    x_ticks = [(x_of(epoch), str(epoch)) for epoch in range(every, len(values) + 1, every)]
    y_ticks = [(index / steps, formatted(index * step)) for index in range(steps + 1)]
    return Chart(title, "Epoch", points, x_ticks, y_ticks, x_of(kept) if kept else None)


def _round_step(least: float) -> float:
    """Round `least` up to the next number in the series ..., 0.5, 1, 2, 5, 10, 20, 50, ..."""
    power = 10.0 ** floor(log10(least))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)
