"""A data set's files: found, or downloaded and unpacked, and always verified."""

import gzip
import hashlib
import http.client
import importlib.util
import shutil
import socket
import tarfile
from pathlib import Path

from filelock import FileLock

from goodnoise.experiments.config.datasets import Dataset
from goodnoise.experiments.config.options import Options
from goodnoise.experiments.config.schema import Target
from goodnoise.experiments.data import downloads
from goodnoise.experiments.errors import MissingDataError, UserError
from goodnoise.experiments.files import replacing


def located(dataset: Dataset, options: Options) -> list[Path]:
    """The paths of the data set's files, which exist but are not yet verified."""
    root = _package_folder(dataset.package) if dataset.package else options.data_dir
    paths = [root / name for name, _ in dataset.files]
    if not all(path.exists() for path in paths):
        _complete(dataset, root, options.download)
    return paths


def verify(dataset: Dataset, paths: list[Path]) -> None:
    for path, (_, checksum) in zip(paths, dataset.files, strict=True):
        _verify(path, checksum)


def _package_folder(package: str) -> Path:
    spec = importlib.util.find_spec(package)
    if not (spec and spec.origin):
        raise MissingDataError(f"the data lies in the package {package}, which is not installed")
    return Path(spec.origin).parent


def _complete(dataset: Dataset, root: Path, download: bool) -> None:
    wanted = {root / name for name, _ in dataset.files}
    for name, checksum in dataset.archives or dataset.files:
        source = root / name
        holds = wanted if name.endswith(".tar.gz") else wanted & {source, source.with_suffix("")}
        if all(path.exists() for path in holds):
            continue
        url = dataset.url and f"{dataset.url}/{source.name}"
        by_hand = f"put {url or 'that file'} (checksum {checksum}) at {source}"
        if not (source.exists() or (download and (url or dataset.fetcher))):
            missing = min(path for path in holds if not path.exists())
            cure = "Set download=true, or" if url or dataset.fetcher else "Please"
            raise MissingDataError(f"{dataset.name}: {missing} is missing. {cure} {by_hand}.")
        source.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(source.with_name(f".{source.name}.lock")):
            try:
                if url and not source.exists():
                    _download(url, source, checksum)
                elif dataset.fetcher and not source.exists():
                    _fetch(dataset.fetcher, source, checksum)
            except (OSError, ValueError, http.client.HTTPException) as error:
                message = f"{dataset.name}: the download failed ({error}). Try again, or {by_hand}."
                raise MissingDataError(message) from None
            if absent := {path for path in holds if not path.exists()}:
                _verify(source, checksum)
                _unpack(source, absent)


def _download(url: str, path: Path, checksum: str) -> None:
    partial = path.with_name(f".{path.name}.partial")  # it outlives the command, so that the next one goes on
    downloads.download(url, partial)
    if (found := _checksum_of(partial, like=checksum)) != checksum:
        partial.unlink()
        raise UserError(f"what came has the checksum {found}")
    partial.replace(path)


def _fetch(fetcher: Target, path: Path, checksum: str) -> None:
    earlier, hashed = socket.getdefaulttimeout(), _hash_for(checksum)
    socket.setdefaulttimeout(downloads.TIMEOUT_SECONDS)
    try:
        hashed.update(content := fetcher.partial()())
    finally:
        socket.setdefaulttimeout(earlier)
    if hashed.hexdigest() != checksum:
        raise UserError(f"what came has the checksum {hashed.hexdigest()}")
    with replacing(path) as file:
        file.write(content)


def _unpack(archive: Path, wanted: set[Path]) -> None:
    if not archive.name.endswith(".tar.gz"):
        with gzip.open(archive) as packed, replacing(archive.with_suffix("")) as file:
            shutil.copyfileobj(packed, file)
        return
    with tarfile.open(archive, "r|gz") as tar:
        for member in tar:
            if (path := archive.parent / member.name) in wanted and (content := tar.extractfile(member)):
                with replacing(path) as file:
                    shutil.copyfileobj(content, file)


def _verify(path: Path, checksum: str) -> None:
    if (found := _checksum_of(path, like=checksum)) != checksum:
        raise UserError(f"{path} is damaged: its checksum is {found}, not {checksum}. Delete or replace it.")


def _checksum_of(path: Path, like: str) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: _hash_for(like)).hexdigest()


def _hash_for(checksum: str) -> "hashlib._Hash":
    return hashlib.new("md5" if len(checksum) == 32 else "sha256", usedforsecurity=False)
