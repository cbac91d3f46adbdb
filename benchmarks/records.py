"""Results as data: a line of JSON for each measurement, with the code and the machine behind it."""

import json
import platform
import re
import subprocess
from pathlib import Path
from typing import Any

RESULTS = Path(__file__).parent / "results"

Record = dict[str, Any]


def read(folder: Path, name: str) -> list[Record]:
    file = folder / f"{name}.jsonl"
    lines = file.read_text(encoding="utf-8").splitlines() if file.exists() else []
    return [json.loads(line) for line in lines]


def append(folder: Path, name: str, records: list[Record]) -> None:
    """Add a job's records in one write, so that a stopped run leaves all of them or none."""
    origin = {"commit": _COMMIT, "hardware": _hardware()}
    lines = "".join(json.dumps(record | origin, ensure_ascii=False) + "\n" for record in records)
    print(lines, end="", flush=True)
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / f"{name}.jsonl").open("ab") as stream:
        stream.write(lines.encode())


def _commit() -> str | None:
    command = ["git", "rev-parse", "--short", "HEAD"]
    try:
        return subprocess.check_output(command, cwd=Path(__file__).parent, text=True).strip()
    except (OSError, subprocess.CalledProcessError):  # A source archive has no history.
        return None


_COMMIT = _commit()  # Now, because the checkout may move on during a long run.


def _hardware() -> str:
    import torch

    info = Path("/proc/cpuinfo")
    name = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    # A virtual machine gives one name to processors of very different speeds.
    vectors, threads = torch.backends.cpu.get_cpu_capability(), torch.get_num_threads()
    return f"{name[1] if name else platform.processor()}, {vectors}, {threads} thread(s)"
