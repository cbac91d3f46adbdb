"""Downloading corpora, from a server on loopback."""

import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from benchmarks import corpora, download
from benchmarks.__main__ import main
from shiyi import ShiyiError

COLUMNS = "闻\tB-PER\n雁\tI-PER\n\n好\tO\n\n".encode()


@pytest.fixture
def site(tmp_path):
    folder = tmp_path / "site/maker/commit"
    (folder / "split").mkdir(parents=True)
    (folder / "whole").write_bytes(COLUMNS)
    (folder / "split/sentences.txt").write_bytes("闻 雁\n好\n".encode())
    (folder / "split/tags.txt").write_bytes(b"B-PER I-PER\nO\n")
    return folder


@pytest.fixture
def fetch(site, tmp_path, monkeypatch):
    sha256 = hashlib.sha256(COLUMNS).hexdigest()
    files = [
        {"name": "train.conll", "address": "whole", "sha256": sha256},
        {"name": "test.conll", "address": "split/", "sha256": sha256},
    ]
    toy = {"address": "maker/commit/", "terms": "Invented.", "files": files}
    monkeypatch.setattr(download, "CORPORA", {"toy": toy})
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        mirror = f"http://127.0.0.1:{server.server_port}"
        yield lambda: main(["download", "--mirror", mirror, "--data", str(tmp_path / "data")])
        server.shutdown()


def test_both_layouts_arrive_as_columns_and_are_fetched_once(fetch, site, tmp_path):
    fetch()
    (site / "whole").unlink()
    fetch()
    assert [file.read_bytes() for file in (tmp_path / "data/toy").iterdir()] == [COLUMNS] * 2


@pytest.mark.parametrize("changed", ["whole", "split/tags.txt"])
def test_a_file_that_differs_is_not_saved(fetch, site, tmp_path, changed):
    (site / changed).write_bytes(b"O\n")
    with pytest.raises(ShiyiError, match="not the file that the benchmarks used"):
        fetch()
    assert not (tmp_path / "data/toy/test.conll").exists()
    assert all(file.read_bytes() == COLUMNS for file in tmp_path.glob("data/toy/*"))


def test_a_missing_file_is_named(fetch, site):
    (site / "whole").unlink()
    with pytest.raises(ShiyiError, match=r"maker/commit/whole: cannot download.*404"):
        fetch()


def test_an_edited_local_file_is_reported_and_kept(fetch, tmp_path):
    fetch()
    (edited := tmp_path / "data/toy/train.conll").write_bytes(b"mine")
    with pytest.raises(ShiyiError, match="delete it"):
        fetch()
    assert edited.read_bytes() == b"mine"


@pytest.mark.parametrize("corpus", download.CORPORA)
def test_the_pinned_files_are_those_that_the_benchmarks_read(tmp_path, corpus):
    with pytest.raises(ShiyiError, match=f"benchmarks download {corpus}"):
        corpora.path(tmp_path, corpus, "train")
    (tmp_path / corpus).mkdir()
    for file in download.CORPORA[corpus]["files"]:
        (tmp_path / corpus / file["name"]).touch()
    assert all(corpora.path(tmp_path, corpus, split).exists() for split in ("train", "dev", "test"))
