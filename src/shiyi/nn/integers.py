"""Running linear layers in int8, twice as fast on a CPU. PyTorch's own int8 is deprecated."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from shiyi.runtime.onnx_backend import open_session

_NARROWEST = 256  # In a narrower layer, rounding costs more time than int8 saves.
_LARGEST_WEIGHT = 63  # Full-range products overflow on CPUs that lack VNNI.
_ZERO, _TINY = 128, 1e-12
_RUNTIME = "com.microsoft"


def multiply_in_integers(network: nn.Module) -> None:
    """Switch a network's wide linear layers to int8, in place. It can then no longer be trained."""
    for layer in network.modules():
        if type(layer) is nn.Linear and layer.weight.is_cpu and layer.in_features >= _NARROWEST:
            layer.forward = _IntegerProduct(layer)  # type: ignore[method-assign]


class _IntegerProduct:
    """An int8 linear layer in ONNX Runtime. Each token has its own scale, to contain outliers."""

    def __init__(self, layer: nn.Linear) -> None:
        self._weight = layer.weight.detach()
        self._bias = torch.zeros(1) if layer.bias is None else layer.bias.detach()

    def __deepcopy__(self, memo: object) -> "_IntegerProduct":
        """Return self, so that copies of a network share the quantised weights."""
        return self

    def __call__(self, input: Tensor) -> Tensor:  # As nn.Linear names it.
        rows = input.detach().flatten(0, -2)
        steps = torch.maximum(rows.amax(1), -rows.amin(1)).clamp_(min=_TINY) / 127
        zeros = np.full(len(steps), _ZERO, np.uint8)
        given = {"states": rows.numpy(), "steps": steps.numpy(), "zeros": zeros}
        product = torch.from_numpy(self._session.run(None, given)[0])
        torch.addcmul(self._bias, product, steps[:, None], out=product)
        return product.view(*input.shape[:-1], -1)

    @cached_property
    def _session(self) -> Any:
        """The layer's ONNX Runtime session. It is single-threaded, so it survives a fork."""
        scales = self._weight.abs().amax(1).clamp(min=_TINY) / _LARGEST_WEIGHT
        constants = {
            "weights": (self._weight / scales[:, None]).round_().to(torch.int8).T.numpy(),
            "one": np.ones((), np.float32),
            "scales": scales.numpy(),
            "zero": np.array(_ZERO, np.uint8),
        }
        real, byte = TensorProto.FLOAT, TensorProto.UINT8
        inputs = {"states": real, "steps": real, "zeros": byte}
        graph = helper.make_graph(
            [
                helper.make_node("QuantizeLinear", list(inputs), ["rounded"], axis=0),
                helper.make_node(
                    "MatMulIntegerToFloat", ["rounded", *constants], ["product"], domain=_RUNTIME
                ),
            ],
            "product",
            [helper.make_tensor_value_info(name, kind, None) for name, kind in inputs.items()],
            [helper.make_tensor_value_info("product", real, None)],
            [numpy_helper.from_array(array, name) for name, array in constants.items()],
        )
        opsets = [helper.make_opsetid("", 18), helper.make_opsetid(_RUNTIME, 1)]
        model = helper.make_model(graph, ir_version=8, opset_imports=opsets)
        return open_session(model.SerializeToString(), threads=1, arena=False)
