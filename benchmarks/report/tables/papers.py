"""Tables that repeat the two papers' experiments."""

from math import ceil
from statistics import fmean
from typing import Any

from benchmarks.records import Record
from benchmarks.report.figures import (
    NAMES,
    grouped,
    read,
)
from benchmarks.report.tables.cells import Rows, data_of, mean, minutes, with_seeds


def _is_fast(run: Record) -> bool:
    return run["settings"].keys() <= {"missing", "head", "pu.o_value"}


def pu() -> Rows:
    def describe(run: Record) -> tuple[str, ...]:
        settings = run["settings"]
        return NAMES[run["corpus"]], settings.get("pu.o_value", "probability"), settings["head"]

    yield ["Data", "O-value", "Head", "F1", "Derived λ"]
    chosen = [run for run in read("accuracy", dropped=70) if run["pu"] and _is_fast(run)]
    for names, runs in grouped(chosen, describe):
        yield [*names, with_seeds(runs), mean([run["pu"] for run in runs], "removal_share", 3)]


def removal() -> Rows:
    curves = read("removal")
    shares = list(curves[0]["precision_and_recall"]) if curves else []
    yield ["Data", "O-value", "Head", *(f"λ = {share}" for share in shares)]
    for names, runs in grouped(curves, lambda r: (NAMES[r["corpus"]], r["o_value"], r["head"])):
        points = (zip(*(r["precision_and_recall"][s] for r in runs), strict=True) for s in shares)
        yield [*names, *(" / ".join(f"{fmean(each):.0f}" for each in point) for point in points)]


def pu_time() -> Rows:
    runs = read("pu-time")
    yield ["Data", *(runs[0]["extra"] if runs else ())]
    for run in runs:
        yield [NAMES[run["corpus"]], *(f"{extra:+}%" for extra in run["extra"].values())]


def networks() -> Rows:
    def describe(run: Record) -> tuple[Any, ...]:
        settings = run["settings"]
        network = (
            f"`--encoder {settings['encoder']}`"
            if "encoder" in settings
            else "`lebert`'s settings, no adapter"
        )
        network = f"`--preset {settings['preset']}`" if "preset" in settings else network
        return *data_of(run), network, settings.get("missing", "auto")

    yield ["Data", "Dropped", "Network", "`--missing`", "F1", "Epochs", "CPU minutes"]
    others = (run for run in read("accuracy") if run["settings"].get("preset") != "accurate")
    chosen = [run for run in others if not _is_fast(run)]
    for (name, dropped, *method), runs in grouped(chosen, describe):
        effort = mean(runs, "epochs", 0), minutes(runs)
        yield [name, f"{dropped}%", *method, with_seeds(runs), *effort]


def heads() -> Rows:
    yield ["Data", "Sentences", "Head", "F1", "Dev F1 after 1 epoch, then each quarter of the run"]
    runs = sorted(read("heads"), key=lambda r: (r["corpus"], r["sentences"] or 1e9, r["k"] or 0))
    for run in runs:
        head = f"label words, K = {run['k']}" if run["k"] else run["head"]
        curve = run["dev_f1_by_epoch"]
        epochs = sorted({1, *(ceil(len(curve) * quarter / 4) for quarter in range(1, 5))})
        progress = ", ".join(str(curve[epoch - 1]) for epoch in epochs)
        yield [NAMES[run["corpus"]], run["sentences"] or "all", head, with_seeds([run]), progress]


def restoration() -> Rows:
    yield ["Data", "Train", "Dev"]
    for run in read("restoration"):
        yield [NAMES[run["corpus"]], f"{run['train']:.2f}", f"{run['dev']:.2f}"]


TABLES = (pu, removal, pu_time, networks, heads, restoration)
