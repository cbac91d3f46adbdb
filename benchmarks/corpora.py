"""The public corpora, and incomplete copies of them. docs/benchmarks.md gives their sources."""

import random
from dataclasses import replace
from pathlib import Path

import shiyi
from shiyi import Document, ShiyiError

_WEIBO_TYPES = "GPE", "LOC", "ORG", "PER"
SETTINGS = {
    "weibo4": {"types.rename": {f"{t}.{kind}": t for t in _WEIBO_TYPES for kind in ("NAM", "NOM")}},
    "conll2003": {"base": "google-bert/bert-base-cased"},
}
"""What a user of each corpus would have to say about it. None of this is tuning."""

_MSRA_DEV_SENTENCES = 300


def path(folder: Path, corpus: str, split: str) -> Path:
    name = "weibo" if corpus == "weibo4" else corpus
    stem = "train-3k" if name == "msra" and split != "test" else split
    file = folder / name / f"{stem}.{'bmes' if name == 'resume' else 'conll'}"
    if not file.exists():
        raise ShiyiError(
            f"there is no such file; run `python -m benchmarks download {name}`, or pass --data",
            path=file,
        )
    return file


def load(folder: Path, corpus: str, split: str) -> list[Document]:
    documents = shiyi.read(path(folder, corpus, split))
    if corpus == "msra" and split != "test":  # It has no dev set.
        return (
            documents[:_MSRA_DEV_SENTENCES] if split == "dev" else documents[_MSRA_DEV_SENTENCES:]
        )
    return documents


def shuffled(documents: list[Document], seed: int) -> list[Document]:
    return random.Random(seed).sample(documents, len(documents))


def drop(
    documents: list[Document], percent: int, seed: int, split: str = "train"
) -> list[Document]:
    """Remove exactly this share of the entities, with a draw for each seed and split."""
    mentions = [(i, span) for i, document in enumerate(documents) for span in document.entities]
    chance = random.Random(f"{split} {seed}")
    dropped = set(chance.sample(mentions, round(len(mentions) * percent / 100)))
    return [
        replace(document, entities=[s for s in document.entities if (i, s) not in dropped])
        for i, document in enumerate(documents)
    ]


def drop_names(documents: list[Document], percent: int, seed: int) -> list[Document]:
    """Remove every mention of about this share of the names, the same ones from any split."""

    def is_kept(name: str | None) -> bool:
        return random.Random(f"{seed} {name}").random() >= percent / 100

    return [replace(d, entities=[s for s in d.entities if is_kept(s.text)]) for d in documents]
