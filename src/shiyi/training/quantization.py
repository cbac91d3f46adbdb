"""Rounding a graph's weights to 8 bits."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import prod
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx

from shiyi.core.errors import explaining_os_errors
from shiyi.features.windows import Window
from shiyi.runtime.onnx_backend import import_onnxruntime
from shiyi.training.balancing import balance

_SMALLEST_TABLE = 1_000_000


def quantize(graph: bytes, sample: Sequence[Window]) -> bytes:
    """Return the graph with integer matrix products, whose inputs are scaled batch by batch."""
    import_onnxruntime()
    from onnxruntime.quantization import QuantType, quantize_dynamic

    model = onnx.load_from_string(graph)
    skipped = list(_not_worth_rounding(model.graph))
    balance(model, sample, skipped)
    with (
        explaining_os_errors("cannot quantise", "the temporary folder"),
        TemporaryDirectory() as folder,
    ):
        with _without_advice():
            quantize_dynamic(
                model,
                file := Path(folder, "model.onnx"),
                op_types_to_quantize=["MatMul", "Gather"],
                nodes_to_exclude=skipped,
                weight_type=QuantType.QInt8,
                per_channel=True,
                reduce_range=True,  # Full-range products overflow on CPUs that lack VNNI.
            )
        return file.read_bytes()


def _not_worth_rounding(graph: onnx.GraphProto) -> Iterator[str]:
    """Yield the names of the head and of look-ups in small tables, which take no time or room."""
    sizes = {
        weight.name: prod(weight.dims)
        for weight in graph.initializer
        if weight.data_type == onnx.TensorProto.FLOAT
    }
    for node in graph.node:
        is_small_table = node.op_type == "Gather" and sizes.get(node.input[0], 0) < _SMALLEST_TABLE
        if is_small_table or "/head/" in node.name:
            yield node.name


@contextmanager
def _without_advice() -> Iterator[None]:
    """The quantiser writes advice for its own users to the root logger, and so configures it."""
    root, before = logging.getLogger(), logging.root.manager.disable
    root.addHandler(silent := logging.NullHandler())
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(before)
        root.removeHandler(silent)
