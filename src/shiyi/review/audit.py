"""An audit from start to finish."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import numpy as np

from shiyi.config.settings import Config
from shiyi.config.types import TypeSettings
from shiyi.core.annotators import without_shared_file
from shiyi.core.document import SCORE_DECIMALS, Document
from shiyi.core.errors import ShiyiError, counted
from shiyi.core.span import Span, SpanIndex
from shiyi.core.tracks import TagSpan
from shiyi.evaluation.checks import labels_of
from shiyi.io.atomic import StrPath
from shiyi.io.terminal import messages, table, tell
from shiyi.objective.aligned_labels import align_labels
from shiyi.review.files import check_audit_destination, write_audit
from shiyi.review.findings import LIKELY, Audit, Finding
from shiyi.review.folds import cross_fit
from shiyi.review.merging import find_consensus, voted
from shiyi.review.suggestions import Beliefs
from shiyi.training.checkpoints import Checkpoints
from shiyi.training.corpus import Corpus
from shiyi.training.data import Dataset
from shiyi.training.fitter import Fitter
from shiyi.training.processes import refuse_several
from shiyi.training.run import identity, prepare


def run_audit(
    datasets: Sequence[Dataset],
    reviewed: Dataset | None,
    config: Config,
    output: StrPath | None,
    *,
    resume: bool,
    overwrite: bool,
) -> tuple[Audit, list[Document]]:
    """Return an audit, and the documents that it is about: the `reviewed`, or else a vote's."""
    refuse_several("audit")
    checkpoints = Checkpoints(output, resume=resume, overwrite=overwrite)
    if output is not None:
        overwrite = overwrite or checkpoints.exist  # A kill may have come just after the writing.
        check_audit_destination(output, overwrite=overwrite)
    fitter, corpus = prepare(datasets, None, config, checkpoints)
    labels = counted(int(corpus.labelled.sum()), "label")
    tell(f"Auditing {counted(len(corpus.examples), 'text')} with {labels}.")
    others = [data for data in corpus.datasets if not data.checked]
    documents = reviewed.documents if reviewed else voted(others, config.nested)
    # Combined documents have their types renamed already.
    types = config.types if reviewed else TypeSettings()

    with checkpoints.keeping(identity(fitter, corpus)):
        beliefs, missing = _beliefs(fitter, corpus)
        audited = [n for n, d in enumerate(documents) if d.entities or config.read.keep_empty]
        findings = sorted(
            _findings(beliefs, documents, audited, types, others),
            key=lambda f: (f.kind != "missed", -f.score, f.document, f.span),
        )
        counts = labels_of(map(types.apply, documents))
        missing_shares = missing or _shares_found(findings, corpus.labels, counts)
        audit = Audit(findings, missing_shares, config.nested)
        if output is not None:
            name = Path(reviewed.name).name if reviewed else None
            write_audit(audit, documents, output, name=name, overwrite=overwrite)
    _print_summary(audit, counts, is_alone=bool(missing))
    return audit, documents


def _beliefs(fitter: Fitter, corpus: Corpus) -> tuple[Beliefs, dict[str, float | None] | None]:
    """With nothing else to judge them by, labels are judged by networks that did not see them.

    Then each type's missing share comes with the beliefs, unless its rate was only assumed.
    """
    if any(data.checked or data.kind == "noisy" for data in corpus.datasets):
        if not corpus.parted()[1].examples:
            raise ShiyiError("every text is among the checked ones, so nothing is left to audit")
        consensus = find_consensus(fitter, corpus)
        return Beliefs(consensus.encoded_texts, (consensus.decoder, consensus.scores)), None
    fit = cross_fit(fitter, fitter.stage(corpus))
    missing: dict[str, float | None] = dict.fromkeys(corpus.labels)
    for index, label in enumerate(corpus.labels):
        if fit.sources[0].learned[corpus.labelled[:, index] > 0, index].all():
            missing[label] = 1 - float(np.mean([own.overall_rate(index) for own in fit.sources]))
    return Beliefs.of_folds(fit, corpus.examples), missing


def _findings(
    beliefs: Beliefs,
    documents: Sequence[Document],
    audited: Sequence[int],
    types: TypeSettings,
    sources: Sequence[Dataset],
) -> Iterator[Finding]:
    """Move the doubts from units to the untouched texts, but for what a review has settled."""
    copies, answers = defaultdict(list), defaultdict[str, dict[str, set[Span]]](dict)
    for index, encoded in enumerate(beliefs.encoded_texts):
        copies[encoded.units.text].append(index)
    _, names = without_shared_file([Path(data.name).name for data in sources])
    for name, data in zip(names, sources, strict=True):
        for document in data.documents:
            answers[document.text][name] = {*document.entities}

    tracks = beliefs.informed[0].tagset.tracks
    numbers, labels = [number for number in audited if documents[number].text in copies], []
    for number in numbers:  # Copies of a text may differ in their labels, and take turns.
        copies[documents[number].text].append(index := copies[documents[number].text].pop(0))
        units = beliefs.encoded_texts[index].units
        labels.append((index, align_labels(types.apply(documents[number]), units, tracks)))

    for place, group in groupby(beliefs.doubts(labels), itemgetter(0)):
        number, units = numbers[place], beliefs.encoded_texts[labels[place][0]].units
        document = documents[number]
        settled, own = SpanIndex(types.apply(document).rejected), answers[document.text]
        spelled = {
            TagSpan(edges[0], edges[1], types.rename.get(label.label, label.label)): label
            for label in document.entities
            if (edges := units.covering(label.start, label.end))[0] < edges[1]
        }
        # Several tracks may raise one span, or a span that is a label on another.
        best = {
            d.suggestion: d
            for _, d in sorted(group, key=lambda pair: pair[1].suggestion.score or 0)
        }
        for found, doubt in best.items():
            if found in spelled and found != doubt.current:
                continue
            current = spelled[doubt.current] if doubt.current else None
            start, end = int(units.starts[found.start]), int(units.ends[found.end - 1])
            span = current if current and found == doubt.current else Span(start, end, found.label)
            if span is not current and any(
                no.label == span.label and no.start <= start and end <= no.end
                for no in settled.overlapping(span)
            ):
                continue
            renamed = Span(span.start, span.end, found.label)
            votes = (
                [who for who in own if renamed in own[who]],
                [who for who in own if renamed not in own[who]],
            )
            text, score = (
                document.text[span.start : span.end],
                round(found.score or 0, SCORE_DECIMALS),
            )
            yield Finding(
                doubt.kind,
                number,
                span.start,
                span.end,
                span.label,
                text,
                score,
                current,
                votes if len(own) > 1 else None,
            )


def _shares_found(
    findings: Sequence[Finding], labels: Sequence[str], counts: Counter[str]
) -> dict[str, float | None]:
    missed = [sum(f.score for f in findings if (f.kind, f.label) == ("missed", x)) for x in labels]
    return {x: m / max(m + counts[x], 1) for x, m in zip(labels, missed, strict=True)}


def _print_summary(audit: Audit, counts: Counter[str], *, is_alone: bool) -> None:
    likely = Counter((f.label, f.kind == "missed") for f in audit.findings if f.score >= LIKELY)
    rows = [
        (
            x,
            f"{counts[x]:,}",
            "unknown" if share is None else f"{share:.0%}",
            f"{likely[x, True]:,}",
            f"{likely[x, False]:,}",
        )
        for x, share in audit.missing.items()
    ]
    header = "Type", "Labels", "Seems missing", "Likely missed", "Likely corrections"
    messages.print("", table(header, rows))
    if is_alone:
        tell(
            "These labels alone cannot tell how many names they never mark, as a word list's or a "
            "crowd's may, so far more may be missing. Checking about 100 texts, and passing them "
            "with --complete, would."
        )
