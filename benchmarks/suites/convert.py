"""Whether `shiyi convert` streams: time in proportion to the input, and flat memory."""

import random
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import shiyi
from benchmarks.jobs import Bench, Job
from benchmarks.records import Record
from benchmarks.usage import usage_of

_SIZES = 1, 100_000, 1_000_000
"""Numbers of sentences. The first shows what start-up costs."""


def _sentences(count: int) -> Iterator[shiyi.Document]:
    """Yield 30 random characters at a time, with two entities among them."""
    rng = random.Random(0)
    characters = [chr(code) for code in range(0x4E00, 0x5A00)]
    for _ in range(count):
        person, place = rng.randrange(12), rng.randrange(15, 26)
        spans = [shiyi.Span(person, person + 3, "PER"), shiyi.Span(place, place + 4, "LOC")]
        yield shiyi.Document("".join(rng.choices(characters, k=30)), spans)


def _convert(count: int, source: str, target: str) -> Record:
    with TemporaryDirectory() as folder:
        given, made = Path(folder, "in"), Path(folder, "out")
        shiyi.write(_sentences(count), given, format=source)
        used = usage_of([sys.executable, "-m", "shiyi", "convert", given, made, "--to", target])
        assert len(shiyi.read(made)) == count, "sentences were lost"
    return {"sentences": count} | used._asdict()


def _job(source: str, target: str) -> Job:
    def measure(_: Bench) -> list[Record]:
        return [_convert(count, source, target) for count in _SIZES]

    return Job("convert", {"source": source, "target": target, "seed": 0}, measure)


TIMED = {"convert": [_job("conll", "jsonl"), _job("jsonl", "conll")]}
