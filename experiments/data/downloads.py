"""Downloads that go on from where they stopped."""

import io
from pathlib import Path

import requests
import urllib3
from rich.progress import DownloadColumn, Progress
from smart_open.http import SeekableBufferedInputBase

from goodnoise.experiments.console import console, say

TIMEOUT_SECONDS = 30
_MOST_FRUITLESS_TRIES = 3
_CHUNK_BYTES = 1 << 14  # a broken connection loses at most this much
_BROKEN_CONNECTION = (requests.ConnectionError, requests.Timeout, urllib3.exceptions.HTTPError)


def download(url: str, partial: Path) -> None:
    """Add to `partial` what it lacks of `url`, connecting again for as long as that brings more."""
    furthest, fruitless_tries = _size(partial), 0
    say(f"Downloading {url}" + (f", from byte {furthest:,}" if furthest else ""))
    while True:
        try:
            _append_the_rest(url, partial)
            return
        except _BROKEN_CONNECTION as error:
            fruitless_tries = 0 if _size(partial) > furthest else fruitless_tries + 1
            furthest = max(furthest, _size(partial))
            if fruitless_tries == _MOST_FRUITLESS_TRIES:
                kept = f"; the first {_size(partial):,} bytes are kept" if _size(partial) else ""
                raise ConnectionError(f"{error}{kept}") from error


def _append_the_rest(url: str, partial: Path) -> None:
    columns = (*Progress.get_default_columns()[1:], DownloadColumn())
    with (
        SeekableBufferedInputBase(url, buffer_size=_CHUNK_BYTES, timeout=TIMEOUT_SECONDS) as remote,
        partial.open("ab") as file,
        Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress,
    ):
        try:
            if file.tell():
                remote.seek(file.tell())
        except io.UnsupportedOperation:  # this server sends only whole files
            file.truncate(0)
            _append_the_rest(url, partial)
            return
        bar = progress.add_task("", total=max(remote.content_length, 0) or None, completed=file.tell())
        while chunk := remote.read(_CHUNK_BYTES):
            file.write(chunk)
            progress.advance(bar, len(chunk))


def _size(file: Path) -> int:
    return file.stat().st_size if file.exists() else 0
