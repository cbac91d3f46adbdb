"""The encoders by name: where each one's code is, what it reads, and its defaults."""

from dataclasses import dataclass
from typing import Literal

from shiyi.config.presets import Layer

EncoderName = Literal["bert", "bert-word", "lebert", "flat", "bilstm"]


@dataclass(frozen=True)
class EncoderEntry:
    """What the rest of the code needs to know of an encoder, without importing PyTorch.

    Attributes:
        code: Its class, as "module:Class" within `shiyi.nn.encoders`.
        has_base_layers: Otherwise it reads characters and bigrams.
        needs_width: Whether it is nothing without new layers of its own.
    """

    code: str
    defaults: Layer
    has_base_layers: bool = True
    matches_words: bool = False
    needs_width: bool = True


_WHOLE_BERT = {"layers": "all", "tuned_layers": "all", "mixed_layers": 1, "dropout": 0.5}
# The papers' encoders decode by the best path alone, as they do.
_PLAIN = {"tune_decoder": False}
_FINE_TUNING = _PLAIN | {
    "stop_early": False,
    "min_epochs": 4,
    "min_updates": 250,
    "learning_rate": 1e-3,
    "base_learning_rate": 5e-5,
    "head_learning_rate": 1e-3,
}
# Their many epochs are time enough to learn by heart which mentions have a label.
_FROM_NOTHING = _PLAIN | {"stop_early": True, "min_updates": 1500}

ENCODERS: dict[EncoderName, EncoderEntry] = {
    "bert": EncoderEntry("bert:BertEncoder", {}, needs_width=False),
    "bert-word": EncoderEntry(
        "bert_word:BertWordEncoder",
        {"model": _WHOLE_BERT | {"width": 600}, "training": _FINE_TUNING},
        matches_words=True,
    ),
    "lebert": EncoderEntry(
        "lebert:LebertEncoder",
        {"model": _WHOLE_BERT | {"width": 0}, "training": _FINE_TUNING},
        matches_words=True,
        needs_width=False,
    ),
    "bilstm": EncoderEntry(
        "bilstm:BiLstmEncoder",
        {
            "model": {"width": 200, "dropout": 0.5, "partner": False},
            "training": _FROM_NOTHING | {"min_epochs": 20, "learning_rate": 5e-3},
        },
        has_base_layers=False,
    ),
    "flat": EncoderEntry(
        "flat:FlatEncoder",
        {
            "model": {"width": 128, "dropout": 0.5, "window": 320, "partner": False},
            "training": _FROM_NOTHING
            | {"min_epochs": 40, "learning_rate": 3e-3, "weight_decay": 0.1},
        },
        has_base_layers=False,
        matches_words=True,
    ),
}
