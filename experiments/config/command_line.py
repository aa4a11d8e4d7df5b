"""Settings written out as a command that a shell and Hydra read back to the same values."""

import getpass
import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from goodnoise.experiments.config.overrides import as_text

_PLAIN = r"[A-Za-z0-9_./+-]+"
_NOT_TEXT_TO_HYDRA = r"(?i)true|false|null|[-+]?(inf|nan|\d*\.\d*(e[-+]?\d+)?|\d+e[-+]?\d+|[1-9]\d*(_\d+)+)"


def typed(settings: Mapping[str, Sequence[Any]], config_dir: Path | None = None) -> str:
    words = [key if key.startswith("~") else f"{key}={_values(key, settings[key])}" for key in settings]
    if config_dir:
        words += ["--config-dir", _portable(config_dir)]
    return " ".join(map(_for_the_shell, words))


def typed_text(text: str) -> str:
    """A value as an axis shows it."""
    is_list = re.fullmatch(r"[\[{][\w.,:+\[\]{}-]*[\]}]", text)
    return text if is_list or re.fullmatch(_PLAIN, text) else as_text(text, quote=True)


def seeds_override(seeds: Collection[int]) -> str:
    first, *rest = ordered = sorted(seeds)
    if ordered != list(range(first, first + len(ordered))):
        return "seed=" + ",".join(map(str, ordered))
    return f"seed={first} " * bool(first) + f"seeds={1 + len(rest)}"


def _values(key: str, values: Sequence[Any]) -> str:
    return ",".join(_value(key, value) for value in values)


def _value(key: str, value: object) -> str:
    if isinstance(value, list):
        return f"[{_values(key, value)}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{name}:{_value(name, item)}" for name, item in value.items()) + "}"
    if isinstance(value, float):
        return repr(value)
    if not isinstance(value, str):
        return as_text(value)
    if value.startswith("/"):
        value = _portable(Path(value))
    plain = re.fullmatch(_PLAIN, value) and not re.fullmatch(_NOT_TEXT_TO_HYDRA, value)
    return as_text(value, quote=not plain)


def _portable(path: Path) -> str:
    """From the working folder or the home folder if it lies in one, since results must not name the user."""
    if path.is_relative_to(Path.cwd()):
        return str(path.relative_to(Path.cwd()))
    return f"~/{path.relative_to(Path.home())}" if path.is_relative_to(Path.home()) else str(path)


def _for_the_shell(word: str) -> str:
    """A path such as /scratch/<user>/images leaves the name for the shell to fill in."""
    if not re.search(r"(^|[=,'])/", word):
        return shlex.quote(word)
    pieces = re.split(rf"\b{re.escape(getpass.getuser())}\b", word)
    return '"$USER"'.join(piece and shlex.quote(piece) for piece in pieces)
