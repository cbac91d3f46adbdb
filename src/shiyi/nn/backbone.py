"""The base model's layers: frozen ones, whose output is cached, and fine-tuned ones."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from typing import Any, Literal

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from shiyi.core.errors import ShiyiError
from shiyi.nn.integers import multiply_in_integers
from shiyi.nn.pretrained import find_stack

Inputs = Mapping[str, Tensor]
"""A batch of network inputs. In training, "frozen_states" holds the cached hidden states."""

Edit = Callable[[Tensor], Tensor]
"""A function that changes the hidden states (batch, tokens, width) before a layer reads them."""


class Backbone(nn.Module):
    """Wraps a BERT-family model, so that the output of its frozen layers can be cached."""

    def __init__(self, model: PreTrainedModel, mixed_layers: int) -> None:
        super().__init__()
        self.model = model
        self.mixed_layers = mixed_layers
        self.width: int = model.config.hidden_size
        self.depth: int = model.config.num_hidden_layers
        self.frozen_depth = 0
        self._all_frozen = False

    def forward(self, inputs: Inputs, edits: Mapping[int, Edit] | None = None) -> Tensor:
        """Return hidden states (batch, tokens, width), applying `edits[n]` to layer n's output."""
        frozen = inputs.get("frozen_states")
        edits = edits or {}
        frozen = None if frozen is None else frozen.float()  # The cache holds half precision.
        if frozen is not None and self._all_frozen:
            return frozen
        with ExitStack() as changes:
            if frozen is not None:
                changes.enter_context(self._editing(self.frozen_depth, lambda _: frozen))
            for depth, edit in edits.items():
                changes.enter_context(self._editing(depth, edit))
            if frozen is not None:
                changes.enter_context(self._running_only(slice(self.frozen_depth, None)))
            return self._run(inputs, self.mixed_layers)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Backbone":
        """Return a copy that shares the weights' memory until `tune` makes them trainable."""
        memo |= {id(w): nn.Parameter(w.data, w.requires_grad) for w in self.parameters()}
        copy = Backbone(deepcopy(self.model, memo), self.mixed_layers)
        copy.frozen_depth, copy._all_frozen = self.frozen_depth, self._all_frozen
        return copy

    def in_integers(self) -> "Backbone":
        """Return a faster int8 copy, for inference only. Its hidden states differ by under 10%."""
        multiply_in_integers(copy := deepcopy(self))
        return copy

    def tune(self, top_layers: int | Literal["all"], edited_depth: int | None = None) -> None:
        """Freeze all but the top layers. Layers above layer `edited_depth` are never cached."""
        self.model.requires_grad_(top_layers == "all")
        self.frozen_depth, self._all_frozen = 0, False
        if top_layers != "all":
            self._freeze(min(top_layers, self.depth), edited_depth)
        for weight in self.parameters():
            if weight.requires_grad:
                weight.data = weight.data.clone()

    def _freeze(self, tuned_layers: int, edited_depth: int | None) -> None:
        if tuned_layers == 0 and edited_depth is None:
            self.frozen_depth, self._all_frozen = self.depth, True
            return
        self._layers[self.depth - tuned_layers :].requires_grad_(True)
        self.frozen_depth = self.depth - max(tuned_layers, self.mixed_layers)
        if edited_depth is not None:
            self.frozen_depth = min(self.frozen_depth, edited_depth)
        if self.frozen_depth and not self._splits_exactly():
            self.frozen_depth = 0

    @torch.no_grad()
    def frozen_states(self, inputs: Inputs) -> Tensor:
        """Return the output of the frozen layers, shape (batch, tokens, width)."""
        self.eval()
        if self._all_frozen:
            return self._run(inputs, self.mixed_layers)
        with self._running_only(slice(self.frozen_depth)):
            return self._run(inputs, 1)

    def _run(self, inputs: Inputs, mixed_layers: int) -> Tensor:
        output = self.model(
            input_ids=inputs["token_ids"],
            attention_mask=inputs["token_mask"].long(),
            output_hidden_states=mixed_layers > 1,
            return_dict=True,
        )
        if mixed_layers > 1:
            return torch.stack(output.hidden_states[-mixed_layers:]).mean(0)
        states: Tensor = output.last_hidden_state
        return states

    @torch.no_grad()
    def _splits_exactly(self) -> bool:
        """Return whether running frozen and tuned layers separately gives the usual output."""
        token_ids = torch.arange(5, device=self.model.device)[None]
        probe = {"token_ids": token_ids, "token_mask": token_ids < 4}
        resumed = self(probe | {"frozen_states": self.frozen_states(probe)})
        return torch.allclose(resumed, self(probe), atol=1e-5)  # False with a final layer norm.

    @property
    def _stack(self) -> tuple[nn.Module, str]:
        if (stack := find_stack(self.model)) is None:
            raise ShiyiError(
                f"the layers of a {self.model.config.model_type} model share their weights; set "
                'model.tuned_layers to 0 or "all", and use the bert or bert-word encoder'
            )
        return stack

    @property
    def _layers(self) -> nn.ModuleList:
        layers: nn.ModuleList = getattr(*self._stack)
        return layers

    @contextmanager
    def _running_only(self, chosen: slice) -> Iterator[None]:
        stack, layers = self._stack, self._layers
        setattr(*stack, layers[chosen])
        try:
            yield
        finally:
            setattr(*stack, layers)

    @contextmanager
    def _editing(self, depth: int, edit: Edit) -> Iterator[None]:
        def hook(_: nn.Module, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
            return edit(arguments[0]), *arguments[1:]

        with self._layers[depth].register_forward_pre_hook(hook):
            yield
