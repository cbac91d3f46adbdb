import time

import pytest

import shiyi
from benchmarks.chat_server import serving
from tests.helpers import knowing_the_names


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SHIYI_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    sleep = time.sleep  # The client sleeps between its retries.
    monkeypatch.setattr(time, "sleep", lambda seconds: sleep(min(seconds, 0.002)))


@pytest.fixture
def server():
    """It answers well, until a test replaces its `respond`."""
    with serving(knowing_the_names) as running:
        yield running


@pytest.fixture
def label(server):
    defaults = {"types": "PER,LOC", "llm": "small", "endpoint": server.address}
    return lambda texts, **options: shiyi.label(texts, **defaults | options)
