"""Which source files a run depends on, and which of them have been edited.

`source_hashes.yaml` lists the source that the declared versions stand for. A file that differs from it adds
its hash to the keys of the runs that depend on it. `make same-results` runs this module to rewrite the list.
"""

import ast
import functools
import importlib.util
import re
import sysconfig
from collections.abc import Iterable
from pathlib import Path

import yaml

from goodnoise.experiments.config.syntax import imports, syntax_hash
from goodnoise.experiments.errors import UserError

ROOT = Path(__file__).parents[2]  # the checkout, or the installed `goodnoise`
HASH_LIST = Path(__file__).with_name("source_hashes.yaml")

_FOLDERS = ("experiments", "models", "regularizers")
# The parts of `experiments/` that read settings, launch, store and report. All else may decide a result.
_DECIDE_NO_RESULT = {
    *("commands", "config", "report", "runs", "store"),
    *(
        "__init__.py",
        "cli.py",
        "console.py",
        "errors.py",
        "files.py",
        "machine.py",
        "openmp.py",
        "signals.py",
    ),
}


@functools.cache
def edits(name: str, unused: frozenset[str] = frozenset()) -> tuple[str, ...]:
    """The hashes of our edited files among those that a module, class or function depends on."""
    return tuple(sorted(_hash(file) for file in dependencies(name, unused) if _is_edited(file)))


def edited_files() -> list[str]:
    return [_label(file) for file in _source_files() if _is_edited(file)]


def current_hashes() -> dict[str, str]:
    return {_label(file): _hash(file) for file in _source_files()}


@functools.cache
def listed_hashes() -> dict[str, str]:
    return dict(yaml.safe_load(HASH_LIST.read_bytes()))


def dependencies(name: str, unused: Iterable[str] = ()) -> set[Path]:
    """Our files that a module, class or function imports, directly or not, without the modules `unused`."""
    if name.startswith("goodnoise."):
        waiting = _our_files([name])
    else:
        waiting = _our_files(full for file in users_files(name) for _, full in imports(parsed(file), ""))
    found: set[Path] = set()
    skipped = _our_files(unused)
    while waiting:
        file = waiting.pop()
        found.add(file)
        imported = _our_files(full for _, full in _imports(file))
        # A study may import a model or a layer to recognise it. It runs one only if a `_target_` names it.
        if file.is_relative_to(ROOT / "experiments"):
            imported -= _files_of_packaged_targets()
        waiting |= imported - found - skipped
    return found


def users_files(name: str) -> list[Path]:
    """The source of the user's own module or package. There is none for an installed library."""
    package = name.partition(".")[0]
    spec = importlib.util.find_spec(package) if package else None
    if spec is None:
        raise UserError(f"_target_ {name!r}: there is no module {package!r} here or in --config-dir")
    folders = spec.submodule_search_locations
    place = Path(next(iter(folders)) if folders else spec.origin or "")
    in_python = not (folders or spec.has_location) or place.is_relative_to(sysconfig.get_path("stdlib"))
    if in_python or {"site-packages", "dist-packages"} & {*place.parts}:
        return []
    return sorted(place.rglob("*.py")) or [place]


def parsed(file: Path) -> ast.Module:
    try:
        return ast.parse(file.read_bytes(), file)
    except SyntaxError as error:
        raise UserError(f"{file} is not valid Python: {error}") from error


_our_tree = functools.cache(parsed)


@functools.cache
def _source_files() -> list[Path]:
    """Those that may decide a result."""
    files = (file for folder in _FOLDERS for file in (ROOT / folder).rglob("[!.]*.py"))
    return sorted(
        file
        for file in files
        if not any(part.startswith(".") for part in file.relative_to(ROOT).parts)  # editors' own copies
        and not any(file.is_relative_to(ROOT / "experiments" / part) for part in _DECIDE_NO_RESULT)
        and file.name != "pictures.py"
        and not _only_passes_names_on(file)
    )


def _only_passes_names_on(file: Path) -> bool:
    """So that adding a model to `models/__init__.py` leaves the keys of the others alone."""
    if file.name != "__init__.py":
        return False
    return not any(isinstance(node, ast.FunctionDef | ast.ClassDef) for node in _our_tree(file).body)


@functools.cache
def _files_of_packaged_targets() -> set[Path]:
    texts = (file.read_text(encoding="utf-8") for file in (ROOT / "conf").glob("*/[!.]*.yaml"))
    return _our_files(re.findall(r"_target_: (goodnoise\.(?:models|regularizers)\.[\w.]+)", "\n".join(texts)))


def _our_files(names: Iterable[str]) -> set[Path]:
    files = {file for name in names if name.startswith("goodnoise.") for file in _defining_files(name)}
    return files.intersection(_source_files())


@functools.cache
def _defining_files(name: str) -> list[Path]:
    """The file that defines a dotted name, and any `__init__.py` that passes it on."""
    path, parts = ROOT, name.split(".")[1:]
    while parts and (path / parts[0]).is_dir():
        path /= parts.pop(0)
    if parts and (module := path / f"{parts[0]}.py").is_file():
        return [module]
    if not (package := path / "__init__.py").is_file():
        return []
    wanted = parts[0] if parts else "*"
    passed_on = [full for local, full in _imports(package) if wanted in (local, "*") and full != name]
    ours = (full for full in passed_on if full.startswith("goodnoise."))
    return [package, *(file for full in ours for file in _defining_files(full))]


@functools.cache
def _imports(file: Path) -> list[tuple[str, str]]:
    return list(imports(_our_tree(file), ".".join(["goodnoise", *file.parent.relative_to(ROOT).parts])))


@functools.cache
def _hash(file: Path) -> str:
    return syntax_hash(_our_tree(file))


def _is_edited(file: Path) -> bool:
    return _hash(file) != listed_hashes().get(_label(file))


def _label(file: Path) -> str:
    return file.relative_to(ROOT).as_posix()


if __name__ == "__main__":
    heading = (
        "# Written by `make same-results`: the source that gives the results of the declared versions.\n"
    )
    HASH_LIST.write_text(heading + yaml.safe_dump(current_hashes()), encoding="utf-8")
