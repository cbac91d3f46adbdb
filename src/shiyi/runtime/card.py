"""The model card, which the Hugging Face hub shows as a model's page."""

import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from shiyi.core.errors import printable
from shiyi.runtime.pipeline import Pipeline
from shiyi.runtime.record import hub_base

_CARD_TEMPLATE = """\
---
library_name: shiyi
pipeline_tag: token-classification
tags: [shiyi, named-entity-recognition]
{base}---

# A named-entity recogniser

It finds {labels}, with shiyi's `{encoder}` encoder and `{head}` head.

```python
import shiyi

model = shiyi.load("owner/name")  # This repository's name, or a folder.
for span in model("Your text").entities:
    print(span.text, span.label, span.score)
```

A span's `score` is the probability of that exact span and type. Entities {nesting}, and texts
unlike the training data may be tagged poorly.
{facts}"""


def model_card(model: Pipeline) -> bytes:
    facts: list[str] = []
    with suppress(KeyError, IndexError, TypeError):  # A user is free to edit the record.
        facts.extend(_facts(model.record))
    card = _CARD_TEMPLATE.format(
        base=f"base_model: {base}\n" if (base := hub_base(model)) else "",
        labels=", ".join(map(_as_code, model.labels)),
        nesting="may overlap" if model.tagger.tagset.nests else "do not nest",
        encoder=model.tagger.architecture.encoder,
        head=model.tagger.architecture.head,
        facts="\n## Training\n\n" + "".join(f"- {fact}\n" for fact in facts) if facts else "",
    ).encode()
    return card + _checksum_line(card)


def is_unedited(card: bytes) -> bool:
    """Return whether a model card is still as shiyi generated it, and so may be replaced."""
    length = len(_checksum_line(b""))
    return card[-length:] == _checksum_line(card[:-length])


def _checksum_line(card: bytes) -> bytes:
    return f"\n<!-- As generated: {zlib.crc32(card):08x} -->\n".encode()


def _facts(record: dict[str, Any]) -> Iterator[str]:
    texts = sum(source["texts"] for source in record["sources"])
    entities = sum(sum(source["entities"].values()) for source in record["sources"])
    labeller = ", model-labelled by its teacher" if record.get("distilled") else ""
    yield f"Texts: {texts:,}. Entities: {entities:,}{labeller}."
    if (rate := record["annotation_rate"]) is not None:
        yield f"About {rate:.0%} of the entities seemed to be labelled."
    if dev := record.get("dev"):
        yield (
            f"On dev data it found {dev['correct']:,} of {dev['labelled']:,} labelled entities, "
            f"in {dev['predicted']:,} predictions."
        )
    if export := record.get("export"):
        precision = " in int8" if export["int8"] else ""
        yield f"It was exported to ONNX{precision}, and needs no PyTorch."


def _as_code(text: str) -> str:
    """Return the text as a Markdown code span, so that nothing in it is read as markup."""
    fence = "`" * (text.count("`") + 1)
    return f"{fence} {printable(text)} {fence}"
