"""Check that `shiyi label` holds a million entries in 2 GB, in time proportional to the text.

    python -m benchmarks.label [--entries 1000000] [--sentences 100000] [chinese] [latin]

One child process for each script loads a generated list, and then labels a tenth of the sentences,
all of them, and two long texts. Random entries share few prefixes, so real lists need less memory.
It needs Linux or macOS, for `resource`.
"""

import argparse
import random
import resource
import string
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import accumulate, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks import records
from shiyi import Document
from shiyi.api.labelling import stream_labels, write_labels
from shiyi.core.reading import ReadSettings

MAX_MEGABYTES = 2000
MAX_SLOWDOWN = 1.5
"""How much more time each character may take in ten times the text."""

_IDEOGRAPHS = [chr(code) for code in range(0x4E00, 0x5A00)]
_SENTENCES_IN_A_LONG_TEXT = 20_000


def chinese(rng: random.Random) -> str:
    return "".join(rng.choices(_IDEOGRAPHS, k=rng.randint(2, 14)))


def latin(rng: random.Random) -> str:
    words = ("".join(rng.choices(string.ascii_lowercase, k=rng.randint(4, 9))) for _ in range(3))
    return " ".join(words).title()


SCRIPTS = {"chinese": chinese, "latin": latin}


def generate(script: str, entries: int, sentences: int, lists: Path, texts: Path) -> list[int]:
    """Write the files, and return the number of texts in each part that is to be timed."""
    rng, name = random.Random(0), SCRIPTS[script]
    listed = []
    with lists.open("w", encoding="utf-8") as file:
        for number in range(entries):
            word = name(rng)
            file.write(f"{word}\t{rng.choice(['PER', 'LOC', 'ORG'])}\n")
            if number % 20 == 0:
                listed.append(word)

    def text(length: int) -> str:
        return "".join(f"{name(rng)}, {rng.choice(listed)}, {name(rng)}. " for _ in range(length))

    parts = [(1, 1), (sentences // 10, 1), (sentences, 1)]
    parts += [(1, _SENTENCES_IN_A_LONG_TEXT // 10), (1, _SENTENCES_IN_A_LONG_TEXT)]
    with texts.open("w", encoding="utf-8") as file:
        for count, length in parts:
            file.writelines(f"{text(length)}\n" for _ in range(count))
    return [count for count, _ in parts]


def measure(script: str, entries: int, sentences: int) -> dict[str, Any]:
    with TemporaryDirectory() as folder:
        lists, texts = Path(folder, "words.tsv"), Path(folder, "texts.txt")
        part_ends = set(accumulate(generate(script, entries, sentences, lists, texts)))
        clock = [time.process_time()]

        def timed() -> Iterator[Document]:
            for number, document in enumerate(stream_labels(texts, lists, ReadSettings()), 1):
                assert document.entities, "every text holds a listed word"
                yield document
                if number in part_ends:
                    clock.append(time.process_time())

        write_labels(timed(), Path(folder, "labelled.jsonl"), None, False)
    loading, few, many, short, long = (end - start for start, end in pairwise(clock))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {
        "script": script,
        "entries": entries,
        "sentences": sentences,
        "peak_megabytes": round(peak * (1 if sys.platform == "darwin" else 1024) / 1e6),
        "loading_cpu_seconds": round(loading, 1),
        "sentences_per_cpu_second": round(sentences / many),
        "ratio_for_ten_times_the_texts": round(many / few, 1),
        "ratio_for_ten_times_the_length": round(long / short, 1),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scripts", nargs="*", default=list(SCRIPTS))
    parser.add_argument("--entries", type=int, default=1_000_000)
    parser.add_argument("--sentences", type=int, default=100_000)
    arguments = parser.parse_args()
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        results = [
            pool.submit(measure, script, arguments.entries, arguments.sentences).result()
            for script in arguments.scripts
        ]

    records.append(records.RESULTS, "label", results)
    passed = True
    for result in results:
        ratios = [value for key, value in result.items() if key.startswith("ratio")]
        passed &= result["peak_megabytes"] < MAX_MEGABYTES and max(ratios) <= 10 * MAX_SLOWDOWN
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
