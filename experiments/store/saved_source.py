"""`source.zip`: a copy of the user's own modules, by which a run opens after they have moved or changed."""

import functools
import importlib.util
import sys
import threading
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from types import ModuleType

from goodnoise.experiments.config.schema import targets_in
from goodnoise.experiments.config.source import parsed, users_files
from goodnoise.experiments.config.syntax import imports
from goodnoise.experiments.errors import UserError
from goodnoise.experiments.files import replacing

Source = Mapping[str, bytes]  # each file's content, by its path from the folder that it is imported from

_IMPORTING = threading.RLock()
# A process imports a module and hashes it once, so an edit during a long command must not reach the copy.
_as_first_read = functools.cache(Path.read_bytes)


def users_source(targets: Iterable[str]) -> Source:
    """The user's modules that define these, and those that they import from beside them or from here."""
    waiting = {target.partition(".")[0] for target in targets}
    named, seen, roots, source = set(waiting), {"goodnoise"}, {Path.cwd()}, {}
    while waiting := waiting - seen:
        seen.add(package := waiting.pop())
        with suppress(UserError):  # an import that is optional, or that will fail with its own message
            for name, file in _files_of(package).items():
                root = file.parents[name.count("/")]
                if package in named or root in roots:
                    roots.add(root)
                    source[name] = _as_first_read(file)
                    waiting |= {full.partition(".")[0] for _, full in imports(parsed(file), "")}
    return source


def save_source(source: Source, file: Path) -> None:
    if not source:
        return
    folders = {f"{parent}/" for name in source for parent in PurePosixPath(name).parents[:-1]}
    with replacing(file) as stream, zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in sorted([*folders, *source]):  # a package without `__init__.py` needs its folder listed
            archive.writestr(name, source.get(name, b""))


@contextmanager
def importing_saved_source(file: Path, settings: Mapping[str, object]) -> Iterator[None]:
    """In the block, the user's modules are as the run had them. The caller's own come back afterwards."""
    saved = _read(file)
    packages = {name.partition("/")[0].removesuffix(".py") for name in saved}
    with _IMPORTING:
        callers_modules, callers_path = _take_modules(packages), list(sys.path)
        importlib.invalidate_caches()
        # Originals that are unchanged are preferred: they may read other files that lie beside them.
        if needs_the_copy := not _unchanged(saved, packages):
            sys.path.insert(0, str(file.absolute()))
        try:
            _refuse_lost_modules(file, settings)
            yield
        finally:
            if needs_the_copy or callers_modules:
                _take_modules(packages)
            sys.modules.update(callers_modules)
            sys.path[:] = callers_path


def _files_of(package: str) -> dict[str, Path]:
    files = [file for file in users_files(package) if file.suffix == ".py"]
    if not files:
        return {}
    spec = importlib.util.find_spec(package)
    folder = next(iter((spec and spec.submodule_search_locations) or []), None)
    if not folder:
        return {f"{package}.py": files[0]}
    return {f"{package}/{file.relative_to(folder).as_posix()}": file for file in files}


def _read(file: Path) -> Source:
    try:
        with zipfile.ZipFile(file) as archive:
            return {name: archive.read(name) for name in archive.namelist() if name.endswith(".py")}
    except FileNotFoundError:
        return {}
    except zipfile.BadZipFile:
        raise UserError(
            f"{file} is damaged. Delete it, and the run will use your modules as they are."
        ) from None


def _take_modules(packages: set[str]) -> dict[str, ModuleType]:
    return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in packages}


def _unchanged(saved: Source, packages: set[str]) -> bool:
    try:
        files = {name: file for package in packages for name, file in _files_of(package).items()}
    except UserError:
        return False
    return saved == {name: file.read_bytes() for name, file in files.items()}


def _refuse_lost_modules(file: Path, settings: Mapping[str, object]) -> None:
    for target in targets_in(settings["model"]):
        if not importlib.util.find_spec(package := target.partition(".")[0]):
            raise UserError(
                f"the run needs the module {package}, and {file.parent} has no copy of it. Install it, or "
                "add its folder to PYTHONPATH."
            )
