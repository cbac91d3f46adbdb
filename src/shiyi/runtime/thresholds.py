"""`--min-score`: one threshold for every type, or one for each."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

from shiyi.core.errors import ShiyiError

MinScore = float | str | Mapping[str, float] | None
"""0.5, or {"PER": 0.9, "*": 0.5} with "*" for the other types, or the flag's "PER=0.9,0.5".

None leaves the choice to the model.
"""

_OTHERS = "*"


def thresholds(min_score: MinScore, labels: Sequence[str]) -> dict[str, float]:
    """Return the threshold of each of a model's types for which the user gave one."""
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
    least = {label: _probability(score) for label, score in given.items()}
    return dict.fromkeys(labels, least.pop(_OTHERS)) | least if _OTHERS in least else least


def _probability(score: float | str) -> float:
    with suppress(TypeError, ValueError):
        if 0 <= float(score) <= 1:
            return float(score)
    hint = "; give each type its own as PER=0.9,LOC=0.5" if isinstance(score, str) else ""
    raise ShiyiError(f"--min-score is a probability from 0 to 1, not {score!s:.60}{hint}")
