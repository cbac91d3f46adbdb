"""What a teacher says of some texts, and how a student is to repeat it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray

from shiyi.core.document import Document
from shiyi.core.tags import TagSet
from shiyi.features.featurizer import EncodedText
from shiyi.features.tokenizer import Units
from shiyi.features.windows import Window
from shiyi.io.progress import progress
from shiyi.objective.aligned_labels import AlignedLabels
from shiyi.runtime.inference import decode_pieces, in_text
from shiyi.runtime.pipeline import in_chunks
from shiyi.runtime.steps.tagger import TaggerStep

SOFTENING = 2.0
"""Scores are divided by this, which brings out the tags that the teacher nearly chose."""


@dataclass(frozen=True)
class SoftLabels:
    """A text with the entities that the teacher's network finds, and its view of each unit.

    Attributes:
        chances: (tracks, units, tags) The softmax of its scores, before the CRF.
    """

    document: Document
    units: Units
    chances: NDArray[np.float16]

    def windows(
        self, encoded: EncodedText, marks: AlignedLabels, tagset: TagSet
    ) -> Iterator[Window]:
        """Yield a student's windows, with "targets" (units, tracks, tags) among their inputs.

        Where its tokeniser cuts other units than the teacher's, it learns the tags of `marks`,
        which are the entities on its own units.
        """
        own, (tracks, _, tags) = encoded.units, self.chances.shape
        path = marks.path(tagset).reshape(tracks, -1)
        targets = (path[..., None] == np.arange(tags)).astype(np.float16)
        mine, theirs = (units.starts << 32 | units.ends for units in (own, self.units))
        targets[:, np.isin(mine, theirs)] = self.chances[:, np.isin(theirs, mine)]
        for window in encoded.windows:
            laid = np.zeros((len(window.inputs["unit_mask"]), tracks, tags), np.float16)
            laid[window.core] = targets[:, window.place].swapaxes(0, 1)
            yield replace(window, inputs=window.inputs | {"targets": laid})


def ask(teacher: TaggerStep, texts: Sequence[str], title: str) -> list[SoftLabels]:
    """Its rules are not applied, since the student gets the rules themselves."""
    tagset, lessons = teacher.tagset, []
    with progress(title, sum(map(len, texts))) as advance:
        for chunk in in_chunks(texts):
            encoded_texts = [teacher.featurizer(document.text) for document in chunk]
            scores = teacher.scores(encoded_texts)
            found = in_text(encoded_texts, decode_pieces(encoded_texts, scores, teacher.decoder))
            for encoded, own, spans in zip(encoded_texts, scores, found, strict=True):
                chances = torch.from_numpy(own / SOFTENING).softmax(1).half().numpy()
                shape = len(tagset.tracks), len(encoded.units), len(tagset)
                text = encoded.units.text
                lessons.append(
                    SoftLabels(Document(text, spans), encoded.units, chances.reshape(shape))
                )
                advance(len(text))
    return lessons
