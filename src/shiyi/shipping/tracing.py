"""Tracing a PyTorch tagger into an ONNX graph that computes its tag scores."""

import io
import random
import warnings
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from shiyi.core.errors import ShiyiError, brief_cause
from shiyi.features.featurizer import Featurizer
from shiyi.features.windows import Window, collate
from shiyi.nn.backbone import Backbone
from shiyi.nn.backend import TorchBackend, to_tensors
from shiyi.nn.tagger import Tagger
from shiyi.runtime.onnx_backend import OnnxBackend

_OPSET = 18
_LARGEST_GRAPH = 2**31 - 2**24
"""The size limit of an ONNX file in bytes: Protocol Buffers allows 2 GiB."""


def trace(backend: TorchBackend, featurizer: Featurizer) -> bytes:
    """Trace a network on the CPU to ONNX, and check the graph on batches of other shapes."""
    tagger = backend.tagger
    if (size := sum(weight.nbytes for weight in tagger.state_dict().values())) > _LARGEST_GRAPH:
        raise ShiyiError(
            f"the model has {size / 2**30:.1f} GiB of weights, and an export holds at most 2 GiB; "
            "train it with fewer model.layers or a smaller base"
        )
    try:
        graph = _record(tagger, probe(featurizer, [9, 5]))
        exported = OnnxBackend(graph)
        # Tracing freezes Python's control flow, so the graph may fit only the traced shape.
        for lengths in [1], [7, 7], [featurizer.window, 2, 30]:
            windows = probe(featurizer, lengths)
            real = collate(windows)["unit_mask"]
            expected, found = backend(windows)[real], exported(windows)[real]
            if not np.allclose(found, expected, rtol=1e-3, atol=1e-3):
                raise ValueError("the ONNX model's tag scores differ from the PyTorch model's")
    except Exception as error:  # The exporter and ONNX Runtime raise many kinds.
        cause = brief_cause(error)
        raise ShiyiError(
            f"this network cannot be exported ({cause}); use it unexported, or export a smaller "
            "model made by `shiyi distill`"
        ) from error
    return graph


class _Positional(nn.Module):
    """Wraps a `Tagger` to take its inputs as positional arguments, which ONNX export needs."""

    def __init__(self, tagger: Tagger, names: list[str]) -> None:
        super().__init__()
        self.tagger, self.names = tagger, names

    def forward(self, *inputs: Tensor) -> Tensor:
        scores: Tensor = self.tagger(dict(zip(self.names, inputs, strict=True)))
        return scores


def _record(tagger: Tagger, windows: list[Window]) -> bytes:
    inputs = to_tensors(collate(windows), torch.device("cpu"))
    axes = {name: {0: "batch", 1: f"{name}_length"} for name in [*inputs, "scores"]}
    for module in tagger.modules():
        if isinstance(module, Backbone):  # The default attention is slower in ONNX.
            module.model.set_attn_implementation("eager")
    with io.BytesIO() as graph, warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            _Positional(tagger, list(inputs)).eval(),
            tuple(inputs.values()),
            graph,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=["scores"],
            dynamic_axes=axes,
            opset_version=_OPSET,
            dynamo=False,  # The newer exporter ties an LSTM to the length that it was shown.
        )
        return graph.getvalue()


def probe(featurizer: Featurizer, lengths: list[int]) -> list[Window]:
    """Return sample network inputs: one encoded text of random words for each of `lengths`."""
    words = sorted(filter(str.isalnum, featurizer.tokenizer.vocabulary.get_vocab())) or ["a"]
    rng = random.Random(0)
    if featurizer.lexicon:
        words = [*rng.choices(words, k=100), *rng.choices(featurizer.lexicon.words, k=100)]
    texts = (" ".join(rng.choices(words, k=length)) for length in lengths)
    uncut = replace(featurizer, segmenter=None)
    return [uncut(text).windows[0] for text in texts]
