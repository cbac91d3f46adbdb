"""Evening out the channels that enter each matrix product, so that 8 bits describe them better.

A few channels of a transformer's states are far larger than the rest, and they set the step to
which all are rounded. Dividing a channel by s, and multiplying its row of the weights by s, changes
no product and shares the range between the two (SmoothQuant; Xiao et al., 2023).
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

import numpy as np
import onnx
from onnx import helper, numpy_helper

from shiyi.features.windows import Window
from shiyi.runtime.decoder import Floats
from shiyi.runtime.onnx_backend import OnnxBackend

_TINY = 1e-5


def balance(model: onnx.ModelProto, sample: Sequence[Window], skipped: Collection[str]) -> None:
    """Rescale the products with weights, but for the nodes named in `skipped`. Edits `model`."""
    graph = model.graph
    weights = {weight.name: weight for weight in graph.initializer if len(weight.dims) == 2}
    uses = Counter(name for node in graph.node for name in node.input)
    # Products that read the same states keep sharing them, so that they are rounded only once.
    readers: defaultdict[str, list[onnx.NodeProto]] = defaultdict(list)
    for node in graph.node:
        is_product = node.op_type == "MatMul" and node.input[1] in weights
        if is_product and uses[node.input[1]] == 1 and node.name not in skipped:
            readers[node.input[0]].append(node)

    for states, peaks in _channel_peaks(model, list(readers), sample).items():
        own = [weights[node.input[1]] for node in readers[states]]
        matrices = [numpy_helper.to_array(weight) for weight in own]
        scale = _scale(peaks, np.abs(np.hstack(matrices)).max(1))
        for weight, matrix in zip(own, matrices, strict=True):
            weight.CopyFrom(numpy_helper.from_array(matrix * scale[:, None], weight.name))
        factors, balanced = f"{states}/factors", f"{states}/balanced"
        graph.initializer.append(numpy_helper.from_array(1 / scale, factors))
        place = list(graph.node).index(readers[states][0])
        for node in readers[states]:
            node.input[0] = balanced
        graph.node.insert(place, helper.make_node("Mul", [states, factors], [balanced], balanced))


def _scale(state_peaks: Floats, weight_peaks: Floats) -> Floats:
    """(channels,) A channel that the sample left quiet may not be so on other text."""
    state_peaks = np.maximum(state_peaks, np.median(state_peaks) + _TINY)
    return np.sqrt(state_peaks / (weight_peaks + _TINY)).astype(np.float32)


def _channel_peaks(
    model: onnx.ModelProto, names: Sequence[str], sample: Sequence[Window]
) -> dict[str, Floats]:
    """Return the largest magnitudes (channels,) that these tensors reach on the sample."""
    outputs = model.graph.output
    before = len(outputs)
    outputs.extend(map(helper.make_empty_tensor_value_info, names))
    found = OnnxBackend(model.SerializeToString()).outputs(sample)[before:]
    del outputs[before:]
    return {
        name: np.abs(states).reshape(-1, states.shape[-1]).max(0, initial=0)
        for name, states in zip(names, found, strict=True)
    }
