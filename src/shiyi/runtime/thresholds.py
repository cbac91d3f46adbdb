"""Parses `--min-score`: one threshold for all entity types, or one per type."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

from shiyi.core.errors import ShiyiError

MinScore = float | str | Mapping[str, float] | None
"""0.5, {"PER": 0.9, "*": 0.5} ("*" is all other types), "PER=0.9,0.5", or None for the default."""

_OTHERS = "*"


def thresholds(min_score: MinScore, labels: Sequence[str]) -> dict[str, float]:
    """Parse `min_score`, such as 0.5 or "PER=0.9,0.5", into a threshold per entity type."""
    given: Mapping[str, float | str]
    if min_score is None:
        return {}
    if isinstance(min_score, str):
        parts = (part.rpartition("=") for part in re.split("[,，]", min_score))
        given = {label.strip() or _OTHERS: score for label, _, score in parts}
    else:
        given = min_score if isinstance(min_score, Mapping) else {_OTHERS: min_score}
    if unknown := [label for label in given if label not in (*labels, _OTHERS)]:
        raise ShiyiError(
            f"--min-score names {unknown[0]!r:.60}, which is not a type of the model; choose from "
            f"{', '.join(labels)}"
        )
    parsed = {label: _probability(score) for label, score in given.items()}
    return dict.fromkeys(labels, parsed.pop(_OTHERS)) | parsed if _OTHERS in parsed else parsed


def _probability(score: float | str) -> float:
    with suppress(TypeError, ValueError):
        if 0 <= float(score) <= 1:
            return float(score)
    hint = "; for one per type, write PER=0.9,LOC=0.5" if isinstance(score, str) else ""
    raise ShiyiError(f"--min-score must be a probability from 0 to 1, not {score!s:.60}{hint}")
