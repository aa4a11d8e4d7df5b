"""Against a mock server on the loopback interface."""

import gzip
import hashlib
import http.server
import io
import tarfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from goodnoise.experiments.config.datasets import Dataset
from goodnoise.experiments.data import sources, tabular
from goodnoise.experiments.errors import UserError
from tests.conftest import composed, options, write

CONTENT = b"rows" * 1000


def md5(content):
    return hashlib.md5(content).hexdigest()


def tarred():
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        for name in ("set/unused.bin", "../outside.bin", "set/rows.bin"):
            member = tarfile.TarInfo(name)
            member.size = len(CONTENT)
            tar.addfile(member, io.BytesIO(CONTENT))
    return archive.getvalue()


SERVED = {"set/rows.bin": CONTENT, "set/rows.bin.gz": gzip.compress(CONTENT), "set.tar.gz": tarred()}


@pytest.fixture
def server(monkeypatch):
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            _, behaviour, name = self.path.split("/")
            body = next(content for path, content in SERVED.items() if Path(path).name == name)
            self.send_response(403 if behaviour == "forbidden" else 200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            time.sleep({"stalls": 1, "slow": 0.1}.get(behaviour, 0))
            self.wfile.write({"cut": body[:100], "wrong": body[::-1], "stalls": b""}.get(behaviour, body))

        def log_message(self, *_):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as mock:
        threading.Thread(target=mock.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{mock.server_port}", requests
        mock.shutdown()


def dataset(url, archive="set/rows.bin"):
    archives = [] if archive == "set/rows.bin" else [(archive, md5(SERVED[archive]))]
    return Dataset(name="set", files=[("set/rows.bin", md5(CONTENT))], url=url, archives=archives)


def visible_files():
    return {str(path) for path in Path().rglob("*") if path.is_file() and path.suffix != ".lock"}


@pytest.mark.parametrize("archive", SERVED)
def test_a_download_is_unpacked_and_happens_once(server, archive):
    url, requests = server
    for _ in range(2):
        (path,) = sources.located(dataset(f"{url}/fine", archive), options(download=True))
    assert (path.read_bytes(), len(requests)) == (CONTENT, 1)
    assert visible_files() == {"data/set/rows.bin", f"data/{archive}"}


@pytest.mark.parametrize(
    ("behaviour", "cause"),
    [
        ("stalls", "timed out"),
        ("forbidden", "403"),
        ("cut", "cut off after 100"),
        ("wrong", "has the checksum"),
    ],
)
def test_a_failed_download_says_how_to_do_it_by_hand_and_leaves_nothing(
    server, monkeypatch, behaviour, cause
):
    monkeypatch.setattr(sources, "TIMEOUT_SECONDS", 0.3 if behaviour == "stalls" else 30)
    url = f"{server[0]}/{behaviour}"
    with pytest.raises(
        UserError, match=rf"{cause}.*{url}/rows.bin \(checksum {md5(CONTENT)}\) at .*data/set/rows"
    ):
        sources.located(dataset(url), options(download=True))
    assert not visible_files()


def test_two_at_once_download_once(server):
    url, requests = server
    settings = options(download=True)
    with ThreadPoolExecutor(2) as pool:
        found = list(
            pool.map(lambda _: sources.located(dataset(f"{url}/slow", "set.tar.gz"), settings), range(2))
        )
    assert [paths[0].read_bytes() for paths in found] == [CONTENT] * 2
    assert len(requests) == 1


def test_with_downloads_off_nothing_is_asked_for_but_an_archive_is_used(server):
    url, requests = server
    with pytest.raises(UserError, match="download=true"):
        sources.located(dataset(f"{url}/fine", "set.tar.gz"), options())
    write("data/set.tar.gz", "").write_bytes(SERVED["set.tar.gz"][:50])
    with pytest.raises(UserError, match=r"set\.tar\.gz is damaged"):
        sources.located(dataset(f"{url}/fine", "set.tar.gz"), options())
    Path("data/set.tar.gz").write_bytes(SERVED["set.tar.gz"])
    assert sources.located(dataset(f"{url}/fine", "set.tar.gz"), options())[0].read_bytes() == CONTENT
    assert not requests


def test_a_cut_off_file_is_named_before_anything_trains(goodnoise):
    for name, _ in composed().dataset.files:
        write(f"data/{name}", "cut")
    assert "train-images-idx3-ubyte is damaged" in goodnoise("reproduce", "table5", code=1).err
    assert "is damaged" in goodnoise("data", "mnist", code=1).err
    assert not Path("runs").exists()


def test_diabetes_is_rebuilt_from_openml_only_if_it_is_the_original(real_data, monkeypatch):
    original = real_data("uci/pima-indians-diabetes.data")
    table, settings = np.loadtxt(original, delimiter=","), options(download=True, data_dir="fresh")
    labels = np.where(table[:, -1], "tested_positive", "tested_negative").astype(object)
    monkeypatch.setattr(tabular.datasets, "fetch_openml", lambda **_: (table[1:, :-1], labels[1:]))
    with pytest.raises(UserError, match="has the checksum"):
        sources.located(composed(dataset="diabetes").dataset, settings)
    monkeypatch.setattr(tabular.datasets, "fetch_openml", lambda **_: (table[:, :-1], labels))
    assert (
        sources.located(composed(dataset="diabetes").dataset, settings)[0].read_bytes()
        == original.read_bytes()
    )
