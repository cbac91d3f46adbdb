"""What a command costs, as the operating system counts it. Linux or macOS."""

import os
import subprocess
import sys
from typing import NamedTuple

# A child's peak memory starts at its parent's, so this small program stands in between.
_GO_BETWEEN = """
import os, subprocess, sys
_, status, used = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(used.ru_utime + used.ru_stime, used.ru_maxrss)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Usage(NamedTuple):
    cpu_seconds: float
    peak_gb: float


def usage_of(command: list[object], **environment: str) -> Usage:
    """Run a command to its end, and raise `CalledProcessError` if it fails."""
    wrapped = [sys.executable, "-c", _GO_BETWEEN, *map(str, command)]
    printed = subprocess.check_output(wrapped, env=os.environ | environment)
    cpu_seconds, peak = map(float, printed.split())
    peak_bytes = peak * (1 if sys.platform == "darwin" else 1024)
    return Usage(round(cpu_seconds, 1), round(peak_bytes / 1e9, 2))
