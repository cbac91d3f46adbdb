"""What a run tells its user, and the record that it leaves in the model folder."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from shiyi.config.settings import Config
from shiyi.core.annotators import without_shared_file
from shiyi.core.errors import counted, log
from shiyi.evaluation.metrics import Tally
from shiyi.features.windows import Floats
from shiyi.io.atomic import atomic_output
from shiyi.io.terminal import messages, table, tell
from shiyi.objective.pu import Mask
from shiyi.objective.sources import overall_rate
from shiyi.runtime.pipeline import Pipeline
from shiyi.training import processes
from shiyi.training.corpus import Corpus
from shiyi.training.initializers import LabelWords
from shiyi.training.stage import Fit

_CONTEXT = 10
_SHOWN = 5
_FEW_LABELS = 10
_MANY_MISSING = 0.75


def announce(corpus: Corpus, inherited: Sequence[str]) -> None:
    """Say what is trained on, and under --init what becomes of each type."""
    entities = counted(int(corpus.labelled.sum()), "entity", "entities")
    several = f", from {len(corpus.datasets)} sources" * (len(corpus.datasets) > 1)
    count = len({p.units.text for p in corpus.encoded_texts}) if several else len(corpus.examples)
    texts, types = counted(count, "text"), counted(len(corpus.labels), "type")
    tell(f"Training on {texts} with {entities} of {types}{several}.")
    if len(corpus.tracks) > 1:
        tracks = "; ".join(", ".join(types) for types in corpus.tracks.types)
        tell(f"Entities may overlap, on {len(corpus.tracks)} tracks: {tracks}.")
    if overruled := sum(len(data.overruled) for data in corpus.datasets):
        tell(f"Checked texts take the place of {counted(overruled, 'other answer')}.")
    answers = (marks for own in corpus.answers for marks in own)
    if recovered := sum(m.was_missed(span) for m in answers for span in m.entities):
        tell(f"An audit recovered {recovered:,} of the entities.")
    if not inherited:
        return
    counts = dict(zip(corpus.labels, map(int, corpus.labelled.sum(0)), strict=True))
    fates = {
        "Keeping": [label for label in inherited if not counts[label]],
        "Training further": [label for label in inherited if counts[label]],
        "Adding": [label for label in counts if label not in inherited],
    }
    tell(" ".join(f"{fate}: {', '.join(labels)}." for fate, labels in fates.items() if labels))
    for label in fates["Training further"]:
        if counts[label] < _FEW_LABELS:
            log.warning(
                f"the new data has only {counted(counts[label], 'label')} of {label}; if it leaves "
                f"other mentions unmarked, add {label} to the config's types.ignore to keep it"
            )


def make_record(
    config: Config,
    corpus: Corpus,
    fit: Fit,
    errors: Sequence[dict[str, Any] | None],
    dev: Tally | None,
    label_words: LabelWords,
) -> dict[str, Any]:
    """Describe a run. Models get published, so this holds no sentence and no local folder."""

    def by_type(values: Any) -> dict[str, Any]:
        return dict(zip(corpus.labels, values.tolist(), strict=True))

    sources = [
        {
            "name": Path(data.name).name,
            "checked": data.checked,
            "kind": data.kind,
            "texts": len(data.documents),
            "entities": by_type(corpus.labelled[number].astype(int)),
            "rates": None if fit.rates is None else by_type(fit.rates[number]),
            "errors": errors[number],
        }
        for number, data in enumerate(corpus.datasets)
    ]
    return {
        "settings": recorded_settings(config),
        "sources": sources,
        "annotation_rate": None if fit.rates is None else overall_rate(corpus.labelled, fit.rates),
        "hid_tokens": fit.network.tagger.can_hide and any(s.seems_missing for s in fit.sources),
        "corrected": fit.corrected,
        "label_words": label_words or None,
        "epochs": [asdict(epoch) for epoch in fit.history],
        "kept_epoch": fit.kept_epoch,
        "dev": dev and asdict(dev),
        **fit.notes,
    }


def recorded_settings(config: Config) -> dict[str, Any]:
    settings = config.model_dump(mode="json", exclude={"pu": {"removed_file"}})
    settings["lexicon"] = config.lexicon and Path(config.lexicon).name
    settings["base"] = Path(config.base).name if Path(config.base).exists() else config.base
    return settings


def print_summary(model: Pipeline) -> None:
    record = model.record
    if record["label_words"]:
        rows = [
            (tag, "  ".join(f"{word} {weight:.2f}" for word, weight in words.items()))
            for tag, words in record["label_words"].items()
        ]
        messages.print("", table(["Tag", "Label words and their weights"], rows, text_columns=2))
    print_sources(record)
    tell("")
    if pu := record.get("pu"):
        rate = pu["estimated_rate"]
        origin = f", from an estimated {rate:.0%} labelled" if rate else ""
        tell(f"The PU step removed {pu['removal_share']:.2%} of the O characters{origin}.")
    tell(f"Kept epoch {record['kept_epoch']} of {len(record['epochs'])}.")
    if model.tagger.cutoff:
        tell(f"Entities that score under {model.tagger.cutoff:.2f} are left out.")
    if record["dev"]:
        dev = Tally(**record["dev"])
        tell(
            f"On dev it finds {dev.recall:.1%} of the {dev.labelled:,} labelled entities, and "
            f"{dev.unverified:,} unverified ones."
        )
        tell(
            f"Precision {dev.precision:.1%} and F1 {dev.f1:.1%} are only lower bounds if the dev "
            "labels miss entities."
        )


def print_sources(record: dict[str, Any]) -> None:
    """Say how each source errs, or else how much seems to be labelled."""
    others = [source for source in record["sources"] if not source["checked"]]
    judged = sorted(
        (s for s in others if s["errors"]), key=lambda source: source["errors"]["right"]
    )
    if judged:
        kinds = "right", "missed", "mistyped", "misplaced", "invented"
        file, names = without_shared_file([source["name"] for source in judged])
        rows = [
            [
                name + " *" * (errors["basis"] == "estimate"),
                f"{errors['entities']:,}",
                *(
                    f"{errors[k]:.0%}" if errors["entities"] or k == "invented" else ""
                    for k in kinds
                ),
            ]
            for name, errors in zip(names, (source["errors"] for source in judged), strict=True)
        ]
        messages.print("", table([file or "Source", "Entities", *map(str.capitalize, kinds)], rows))
        tell("Invented is a share of the source's labels, and the others are of the true entities.")
        if any(source["errors"]["basis"] == "estimate" for source in judged):
            tell("* Estimated by the model. The rest is counted on checked texts.")
    if unjudged := [source["name"] for source in others if not source["errors"]]:
        if record["annotation_rate"] is not None:
            _print_rates(record)
        if record["settings"]["missing"] == "auto":
            tell(
                f"The data cannot tell whether {' or '.join(unjudged)} misses whole names, "
                "mistypes or invents. Checking about 100 of its texts, and passing them with "
                "--complete, would."
            )


def _print_rates(record: dict[str, Any]) -> None:
    skip = 0 if len(record["sources"]) > 1 else 1  # One source needs no column.
    rows = [
        [f"{number}. {source['name']}", label, f"{source['entities'][label]:,}", f"{rate:.0%}"]
        for number, source in enumerate(record["sources"], 1)
        for label, rate in source["rates"].items()
        if rate and not source["errors"]  # At 0, the source does not label the type at all.
    ]
    header = ["Source", "Type", "Labels", "Seems labelled"][skip:]
    messages.print("", table(header, [row[skip:] for row in rows], text_columns=2 - skip))
    tell(f"About {record['annotation_rate']:.0%} of the entities seem to be labelled.")
    if any(source["kind"] == "distant" and not source["errors"] for source in record["sources"]):
        tell("A word list's rate cannot be learned, so that one is assumed.")
    if not record["hid_tokens"] and record["annotation_rate"] < _MANY_MISSING:
        tell("Unlike the default network, this one cannot hide tokens to make up for the gaps.")


def describe_removal(
    corpus: Corpus,
    removed: Sequence[Mask],
    values: Sequence[Floats],
    file: str | None,
    say: Callable[[str], None],
) -> int:
    """Tell the most doubted runs, write them all to `file`, and return the number of units."""
    runs = sorted(_runs(corpus, removed, values), key=lambda run: run["o_value"])
    count = sum(int(mask.sum()) for mask in removed)
    say(f"Removed {counted(count, 'doubtful O character')} in {counted(len(runs), 'run')}.")
    for run in runs[:_SHOWN]:
        say(f"  {run['before']}[{run['text']}]{run['after']}")
    if file is not None and not processes.rank():
        lines = (json.dumps(run, ensure_ascii=False) + "\n" for run in runs)
        with atomic_output(file, overwrite=True) as draft:
            draft.write_bytes("".join(lines).encode(errors="backslashreplace"))
    return count


def _runs(
    corpus: Corpus, removed: Sequence[Mask], values: Sequence[Floats]
) -> Iterator[dict[str, Any]]:
    for example, mask, unit_values in zip(corpus.examples, removed, values, strict=True):
        units = example.encoded.units
        by_track = mask.reshape(len(corpus.tracks), len(units))
        edges = np.argwhere(np.diff(by_track, prepend=False, append=False))
        for track, first, _, last in edges.reshape(-1, 4):
            start, end = int(units.starts[first]), int(units.ends[last - 1])
            yield {
                "before": units.text[max(start - _CONTEXT, 0) : start],
                "text": units.text[start:end],
                "after": units.text[end : end + _CONTEXT],
                "o_value": round(float(unit_values[track * len(units) :][first:last].mean()), 4),
                "source": corpus.datasets[example.source].name,
            }
