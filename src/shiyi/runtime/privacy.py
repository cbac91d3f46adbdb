"""Removing from a model whatever would give away its training data, before it is saved."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shiyi.core.errors import FULL_INSTALL, log, needing_packages
from shiyi.features.characters import Bigrams
from shiyi.runtime.pipeline import Pipeline


def shareable_record(record: dict[str, Any]) -> dict[str, Any]:
    """Return a training record without the names of files, annotators and columns.

    Label words go too, since they are the most frequent words of the training names.
    """
    shared = {key: value for key, value in record.items() if key != "label_words"}
    if "settings" in record:
        shared["settings"] = {k: v for k, v in record["settings"].items() if k != "read"}
    if "sources" in record:
        shared["sources"] = [
            source | {"name": f"source {number}"}
            for number, source in enumerate(record["sources"], 1)
        ]
    return shared


def with_hashed_bigrams(model: Pipeline) -> Pipeline:
    """Upgrade a model of format 1 to 3 that lists its bigrams, from which sentences can be read.

    The rows of its bigram table are put in the order of their hashes, since the old order would
    give the bigrams away as well.
    """
    tagger = model.tagger
    listed = tagger.featurizer.bigrams
    if listed is None or listed.buckets:
        return model
    log.warning(
        "the model is from an older release and lists the character pairs of its training text; "
        "the new model stores only their hashes, so a few predictions may change"
    )
    hashed, order = Bigrams.hashing(np.array(listed.keys, np.int64))
    rows = np.append(0, order + 1)  # Row 0 is for unknown bigrams.
    weights = (
        _reorder_in_graph(tagger.weights, rows)
        if isinstance(tagger.weights, bytes)
        else {
            name: array[rows] if name.endswith("bigrams.weight") else array
            for name, array in tagger.weights.items()
        }
    )
    return model.with_tagger(featurizer=replace(tagger.featurizer, bigrams=hashed), weights=weights)


def _reorder_in_graph(graph: bytes, rows: NDArray[np.int64]) -> bytes:
    with needing_packages("saving this model in the current format", FULL_INSTALL):
        import onnx
        from onnx import numpy_helper

    model = onnx.load_from_string(graph)
    lookups = (node for node in model.graph.node if node.op_type == "Gather")
    tables = {node.input[0] for node in lookups if node.input[1] == "bigram_ids"}
    for table in model.graph.initializer:
        if table.name in tables:
            table.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(table)[rows], table.name))
    return bytes(model.SerializeToString())
