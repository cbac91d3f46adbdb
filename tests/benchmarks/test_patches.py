"""Some benchmarks replace a name inside shiyi, which a refactoring can silently remove."""

import inspect
import re
import sys

import benchmarks.suites  # noqa: F401 - it loads every suite


def test_every_name_that_a_benchmark_replaces_exists():
    suites = [
        module for name, module in sys.modules.items() if name.startswith("benchmarks.suites")
    ]
    replaced = [
        (getattr(suite, owner), name)
        for suite in suites
        for owner, name in re.findall(r'\((\w+), "(\w+)"', inspect.getsource(suite))
        if inspect.ismodule(getattr(suite, owner, None))
    ]
    assert len(replaced) >= 7
    assert [(owner.__name__, name) for owner, name in replaced if not hasattr(owner, name)] == []
