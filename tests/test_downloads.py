"""Against a mock server on the loopback interface."""

import contextlib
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
from goodnoise.experiments.data import downloads, sources, tabular
from goodnoise.experiments.errors import UserError
from tests.conftest import composed, options, write

CONTENT = np.random.default_rng(0).bytes(200_000)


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
def serve(monkeypatch):
    """Starts a server that calls `answer` with each request's handler, and gives its address."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with contextlib.ExitStack() as stack:

        def start(answer):
            class Handler(http.server.BaseHTTPRequestHandler):
                def do_GET(self):
                    with contextlib.suppress(ConnectionError):  # the client may hang up early
                        answer(self)

                def log_message(self, *_):
                    pass

            mock = stack.enter_context(http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler))
            threading.Thread(target=mock.serve_forever, args=(0.01,)).start()
            stack.callback(mock.shutdown)
            return f"http://127.0.0.1:{mock.server_port}"

        yield start


@pytest.fixture
def server(serve):
    requests = []

    def answer(request):
        requests.append(request.path)
        _, behaviour, name = request.path.split("/")
        body = next(content for path, content in SERVED.items() if Path(path).name == name)
        request.send_response(403 if behaviour == "forbidden" else 200)
        request.send_header("Content-Length", str(len(body)))
        request.end_headers()
        time.sleep({"stalls": 1, "slow": 0.1}.get(behaviour, 0))
        request.wfile.write({"cut": body[:100], "wrong": body[::-1], "stalls": b""}.get(behaviour, body))

    return serve(answer), requests


class Unreliable:
    """Sends CONTENT, but breaks off at the byte `end_of(start)`, after waiting for `stall` seconds."""

    def __init__(self, end_of, stall=0, ranges=True):
        self.end_of, self.stall, self.ranges, self.starts = end_of, stall, ranges, []

    def __call__(self, request):
        start = int(request.headers.get("Range", "bytes=0-")[6:-1]) if self.ranges else 0
        self.starts.append(start)
        request.send_response(206 if start else 200)
        request.send_header("Content-Length", str(len(CONTENT) - start))
        if start:
            request.send_header("Content-Range", f"bytes {start}-{len(CONTENT) - 1}/{len(CONTENT)}")
        request.end_headers()
        request.wfile.write(CONTENT[start : self.end_of(start)])
        time.sleep(self.stall)


def dataset(url, archive="set/rows.bin"):
    archives = [] if archive == "set/rows.bin" else [(archive, md5(SERVED[archive]))]
    return Dataset(name="set", files=[("set/rows.bin", md5(CONTENT))], url=url, archives=archives)


def visible_files():
    return {str(path) for path in Path().rglob("*") if path.is_file() and path.stat().st_size}


def downloaded(url):
    return sources.located(dataset(url), options(download=True))[0].read_bytes()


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
        ("cut", "100 bytes read"),
        ("wrong", "has the checksum"),
    ],
)
def test_a_failed_download_says_how_to_do_it_by_hand_and_leaves_nothing(
    server, monkeypatch, behaviour, cause
):
    monkeypatch.setattr(downloads, "TIMEOUT_SECONDS", 0.1 if behaviour == "stalls" else 30)
    url = f"{server[0]}/{behaviour}"
    with pytest.raises(
        UserError, match=rf"{cause}.*{url}/rows.bin \(checksum {md5(CONTENT)}\) at .*data/set/rows"
    ):
        sources.located(dataset(url), options(download=True))
    assert not visible_files()


@pytest.mark.parametrize("stall", [0, 0.6])
def test_a_connection_that_stalls_or_breaks_is_taken_up_where_it_was(serve, monkeypatch, stall):
    monkeypatch.setattr(downloads, "TIMEOUT_SECONDS", 0.3)
    server = Unreliable(lambda start: start + 50_000, stall)
    assert downloaded(serve(server)) == CONTENT
    assert max(server.starts) > 150_000
    assert visible_files() == {"data/set/rows.bin"}


@pytest.mark.parametrize("ranges", [True, False])
def test_a_later_command_goes_on_or_starts_again_if_the_server_cannot(serve, ranges):
    with pytest.raises(UserError, match=r"the first \d\d,\d+ bytes are kept"):
        downloaded(serve(Unreliable(lambda _: 100_000, ranges=ranges)))
    assert not Path("data/set/rows.bin").exists()
    server = Unreliable(lambda _: None, ranges=ranges)
    assert downloaded(serve(server)) == CONTENT
    assert (max(server.starts) > 80_000) == ranges


@pytest.mark.parametrize("kept", [b"wrong", CONTENT + b"more"], ids=["wrong", "too long"])
def test_a_damaged_part_is_not_kept(serve, kept):
    url = serve(Unreliable(lambda _: None))
    write("data/set/.rows.bin.partial", "").write_bytes(kept)
    with pytest.raises(UserError, match=r"has the checksum.*Try again"):
        downloaded(url)
    assert downloaded(url) == CONTENT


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
