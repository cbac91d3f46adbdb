"""The PU paper's experiments: its method, its first step on its own, and its four backbones."""

from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any
from unittest.mock import patch

import numpy as np
from numpy.typing import NDArray

from benchmarks import corpora
from benchmarks.jobs import SEEDS, Bench, Job
from benchmarks.records import Record
from benchmarks.trial import bare_fitter, grid, incomplete, trial
from shiyi.config.encoders import ENCODERS
from shiyi.objective.aligned_labels import align_labels
from shiyi.objective.pu import SMALLEST_SHARE, lowest_share, o_values
from shiyi.training.corpus import Corpus, Example
from shiyi.training.fitter import Fitter
from shiyi.training.recipes import removable_units, trusting_stage, warm_up

# The paper's range ends at 0.1. Most of Resume's text is entities, so it needs far more.
_SHARES = 0.003125, 0.0125, 0.025, 0.05, 0.1, 0.3, 0.6
_CURVE_EPOCHS = 30
_TIMED_ROUNDS = 2


def _with_missed_units(
    bench: Bench, name: str, percent: int, seed: int, **settings: Any
) -> tuple[Fitter, Corpus, NDArray[np.bool_]]:
    """Return a corpus of incomplete labels, and which of all its units are in dropped entities."""
    complete = bench.load(name, "train")
    fitter, corpus = bare_fitter(corpora.drop(complete, percent, seed), seed=seed, **settings)
    pairs = zip(complete, corpus.encoded_texts, strict=True)
    outside = np.concatenate([align_labels(d, encoded.units).outside for d, encoded in pairs])
    return fitter, corpus, ~outside & np.concatenate(removable_units(corpus))


def removal(name: str, head: str, seed: int, bench: Bench) -> list[Record]:
    """Figures 3 and 6: how well the lowest O-values find the dropped entities, over lambda."""
    fitter, corpus, missed = _with_missed_units(bench, name, 70, seed, missing="pu", head=head)
    candidates, early = removable_units(corpus), warm_up(fitter, corpus)
    scores = fitter.scores(early, corpus.encoded_texts)
    rankings = {kind: o_values(scores, early.decoder, kind) for kind in ("probability", "score")}

    def precision_and_recall(values: list[Any], share: float) -> list[float]:
        removed = np.concatenate(lowest_share(values, candidates, share))
        return [round(100 * (removed & missed).sum() / each.sum(), 1) for each in (removed, missed)]

    return [
        {
            "o_value": kind,
            "precision_and_recall": {s: precision_and_recall(values, s) for s in _SHARES},
        }
        for kind, values in rankings.items()
    ]


def o_value_curves(bench: Bench) -> Record:
    """Figure 2: the mean O-value of true O units and of dropped entities, after each epoch."""
    settings = {"missing": "none", "head": "angle", "training": {"average_weights": False}}
    fitter, corpus, missed = _with_missed_units(bench, "weibo", 50, 0, **settings)
    truly_outside = np.concatenate(removable_units(corpus)) & ~missed
    stage = replace(trusting_stage(fitter, corpus), epochs=_CURVE_EPOCHS)
    network = fitter.initializer.new_network(fitter.config, stage.sources.tagset, [])
    curves: Record = {"outside": [], "missed": []}

    def observe(epochs_done: int) -> list[Example]:
        if epochs_done:
            scores = fitter.scores(network, corpus.encoded_texts)
            values = np.concatenate(o_values(scores, network.decoder, "score"))
            for name, units in ("outside", truly_outside), ("missed", missed):
                curves[name].append(round(float(values[units].mean()), 2))
        return corpus.examples

    # A stage asks for its labels before each epoch, which is the moment to look at its network.
    with patch.object(fitter.initializer, "new_network", return_value=network):
        fitter.fit(replace(stage, resample=observe))
    observe(_CURVE_EPOCHS)
    return curves


def extra_time(corpus: str, bench: Bench) -> Record:
    """Table 9: what the method adds to an ordinary run, in percent, with the features cached."""

    def seconds(settings: Record) -> float:
        return trial(bench, corpus, *incomplete(bench, corpus, 0, 0), settings)["seconds"]

    given = {"missing": "pu", "pu.removal_share": SMALLEST_SHARE}
    runs = {f"n = {n}": given | {"pu.warmup_epochs": n} for n in (1, 2, 3)}
    runs |= {"defaults": {"missing": "pu"}, "plain": {"missing": "none"}}
    seconds({"epochs": 1})  # This fills the feature cache.
    # The differences are no larger than a machine's hiccups, so the quickest round counts.
    rounds = [{name: seconds(run) for name, run in runs.items()} for _ in range(_TIMED_ROUNDS)]
    taken = {name: min(each[name] for each in rounds) for name in runs}
    plain = taken.pop("plain")
    extra = {name: round(100 * (s / plain - 1)) for name, s in taken.items()}
    return {"extra": extra, "seconds": rounds}


# LEBERT's settings without its adapter.
_PLAIN_FINE_TUNING = {
    f"{table}.{key}": value
    for table, values in ENCODERS["lebert"].defaults.items()
    for key, value in values.items()
}


def _small_encoder(encoder: str, seeds_with_dropping: tuple[int, ...]) -> list[Job]:
    jobs = grid("resume", [0], SEEDS, encoder=encoder, missing="auto")
    for seed, missing in product(seeds_with_dropping, ("auto", "pu", "none")):
        jobs += grid("resume", [70], (seed,), encoder=encoder, missing=missing)
    return jobs


SUITES = {
    "pu": [
        job
        for head, corpus in product(("angle", "linear"), ("weibo", "resume"))
        for job in grid(corpus, [70], SEEDS, missing="pu", head=head)
    ],
    "pu-scores": [
        job
        for corpus in ("weibo", "resume")
        for job in grid(corpus, [70], missing="pu", head="angle", **{"pu.o_value": "score"})
    ],
    "removal": [
        Job("removal", {"corpus": c, "head": head, "seed": seed}, partial(removal, c, head, seed))
        for seed, c, head in product(SEEDS, ("weibo", "resume"), ("angle", "linear"))
    ],
    "o-values": [Job("o-values", {"corpus": "weibo", "seed": 0}, o_value_curves)],
    "bilstm": _small_encoder("bilstm", SEEDS),
    "flat": _small_encoder("flat", SEEDS[:1]),
    "lexicon-berts": [
        *grid("ec", [0], **_PLAIN_FINE_TUNING, missing="auto"),
        *(
            job
            for encoder in ("lebert", "bert-word")
            for dropped, missing in ((0, "auto"), (0, "pu"), (50, "pu"))
            for job in grid("ec", [dropped], encoder=encoder, missing=missing)
        ),
    ],
    "lebert-weibo": grid("weibo", [0], encoder="lebert", missing="pu", epochs=5),
}
TIMED = {
    "pu-time": [
        Job("pu-time", {"corpus": corpus, "seed": 0}, partial(extra_time, corpus))
        for corpus in ("ec", "weibo", "resume")
    ]
}
