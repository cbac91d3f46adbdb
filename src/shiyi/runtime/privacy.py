"""Removing from a model whatever would give away its training data, before it is saved."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shiyi.core.errors import FULL_INSTALL, log, needing_packages
from shiyi.features.characters import Bigrams
from shiyi.runtime.pipeline import Pipeline


def shareable_record(record: dict[str, Any]) -> dict[str, Any]:
    """Return the content of training.json without the names of files, annotators and columns.

    `label_words` is removed too, since it holds frequent words from the training entities.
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
    """Replace an old model's list of bigrams with hashes, since the list reveals training text.

    The bigram embeddings are reordered by hash, since their old order would reveal the bigrams too.
    """
    tagger = model.tagger
    listed = tagger.featurizer.bigrams
    if listed is None or listed.buckets:
        return model
    log.warning(
        "this model is from an older release, and its bigrams.json reveals training text. The new "
        "copy hashes those bigrams, so a few of its predictions may differ"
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
