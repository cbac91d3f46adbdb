"""Writes the safetensors and JSON files of a model folder."""

import json
from pathlib import Path

import numpy as np
import safetensors.numpy

from shiyi.features.windows import Arrays


def write_arrays(arrays: Arrays, file: Path, metadata: dict[str, str] | None = None) -> None:
    """Write a safetensors file with the usual permissions, raising OSError on failure."""
    file.touch()
    mode = file.stat().st_mode
    try:
        contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
        safetensors.numpy.save_file(contiguous, file, metadata)
    except safetensors.SafetensorError as error:
        raise OSError(str(error)) from error
    file.chmod(mode)


def write_json(value: object, file: Path, indent: int | None = None) -> None:
    # Bytes, so that Windows does not change the line ends and with them the checksum.
    text = json.dumps(value, ensure_ascii=False, indent=indent) + "\n"
    file.write_bytes(text.encode(errors="backslashreplace"))
