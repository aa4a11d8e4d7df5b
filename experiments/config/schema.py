"""The types that all settings are made of, and the wording of a refusal."""

import ast
import difflib
import enum
import functools
import hashlib
import inspect
import json
from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any, TypeVar

from hydra.utils import get_object, instantiate
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from goodnoise.experiments.config.source import edits, parsed, users_files
from goodnoise.experiments.errors import UserError, blamed_on

Share = Annotated[float, Field(ge=0, le=1, strict=True)]
Positive = Annotated[float, Field(gt=0, strict=True)]
NonNegative = Annotated[float, Field(ge=0, strict=True)]
Count = Annotated[int, Field(ge=1, strict=True)]
Whole = Annotated[int, Field(ge=0, strict=True)]
Text = Annotated[str, BeforeValidator(lambda value: str(value) if type(value) in (int, float) else value)]


class Mark(enum.Enum):
    """Why a field is no part of a run's key."""

    INCIDENTAL = "It says only where or how fast, or is a name."
    MEASURED = "It says what is measured after the run, and is part of that result's name."


T = TypeVar("T")
Incidental = Annotated[T, Mark.INCIDENTAL]
Measured = Annotated[T, Mark.MEASURED]


class Settings(BaseModel):
    """Every field is part of a run's key, unless it is marked `Incidental` or `Measured`.

    A field's default must be its neutral value: defaults stay out of the key, so a new field moves no key.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def marked(cls, mark: Mark) -> set[str]:
        return {name for name, field in cls.model_fields.items() if mark in field.metadata}

    def identity(self) -> dict[str, Any]:
        """What these settings add to a run's key."""
        return self.decisive()

    def decisive(self, *restated: str) -> dict[str, Any]:
        """The unmarked fields that differ from their defaults, less those that the key has in other forms."""
        marked = {name for mark in Mark for name in self.marked(mark)}
        names = type(self).model_fields.keys() - {*marked, *restated}
        values = self.model_dump(mode="json", exclude_defaults=True, include=names)
        return {
            name: part.identity() if isinstance(part := getattr(self, name), Settings) else value
            for name, value in values.items()
        }


class Target(Settings):
    """A class or function, named by `_target_`. Keys that are not fields are its arguments."""

    model_config = ConfigDict(extra="allow")
    target: str = Field(alias="_target_")

    @property
    def arguments(self) -> dict[str, Any]:
        return self.model_extra or {}

    def partial(self) -> Callable[..., Any]:
        made: Callable[..., Any] = instantiate(
            {"_target_": self.target, **self.arguments}, _partial_=True, _convert_="all"
        )
        return made

    @property
    def function(self) -> Callable[..., Any]:
        """`partial()`, made once, for a function that is called at every step."""
        return _partial_of(self.model_dump_json(by_alias=True, include={"target", *self.arguments}))

    def identity(self) -> dict[str, Any]:
        return self._call_identity() | self.decisive("target")

    def _call_identity(self) -> dict[str, Any]:
        given = {
            name: _with_nested_sources(value)
            for name, value in self.arguments.items()
            if value is not None or _null_matters(self.target, name)
        }
        return {"_target_": _code_identity(self.target), **given}


@functools.cache
def _partial_of(target: str) -> Callable[..., Any]:
    return Target.model_validate_json(target).partial()


def targets_in(values: object) -> Iterator[str]:
    """Every `_target_` in nested settings."""
    if isinstance(values, dict):
        if isinstance(target := values.get("_target_"), str):
            yield target
        values = list(values.values())
    if isinstance(values, list):
        for value in values:
            yield from targets_in(value)


@functools.cache
def _null_matters(target: str, argument: str) -> bool:
    """Whether passing None can make something else than leaving the argument out."""
    _code_identity(target)  # its refusals are the clearer ones
    with blamed_on(f"_target_ {target!r}"):
        parameter = inspect.signature(get_object(target)).parameters.get(argument)
    if parameter is None:  # it goes into **kwargs, whose defaults cannot be seen
        return True
    return parameter.default is not None and parameter.default is not parameter.empty


def _with_nested_sources(argument: object) -> object:
    """An argument can be a `_target_` too, and the source of a user's own counts there as well."""
    sources = [code for code in map(_code_identity, targets_in(argument)) if "#" in code]
    return [argument, sources] if sources else argument


@functools.cache
def _code_identity(target: str) -> str:
    """Ours by name alone, so that it may move; a library's by its path; the user's with its source too.

    Any edits to the files of ours that it depends on come last.
    """
    if target.startswith("goodnoise."):
        return "#".join([target.rpartition(".")[2], *edits(target)])
    # Comments and layout do not count. Stored keys rest on this text, so `syntax_hash` cannot replace it.
    own = [ast.unparse(parsed(file)) for file in users_files(target)]
    return "#".join([target, digest(own), *edits(target)]) if own else target


def digest(value: object) -> str:
    """Twelve hex digits that depend on a JSON value, but not on the order of its keys or on 1 against 1.0."""
    plain = json.loads(json.dumps(value), parse_float=lambda s: int(f) if (f := float(s)).is_integer() else f)
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()[:12]


S = TypeVar("S", bound=BaseModel)


def checked(kind: type[S], values: Mapping[str, Any], source: str = "") -> S:
    """Turn plain values into `kind`, or refuse the first wrong one by name."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        key = ".".join(str(part) for part in fault["loc"])
        reason = fault["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        if fault["type"] == "extra_forbidden":
            message = f"there is no setting {key}"
        elif fault["type"] == "missing":
            message = f"{key} is missing"
        elif isinstance(fault["input"], dict):
            message = f"{key}: {reason}" if key else reason
        else:
            message = f"{key}={fault['input']!r} is not allowed: {reason}"
        raise UserError(f"{source}: {message}" if source else message) from None


def suggestion(wrong: str, known: list[str]) -> str:
    close = difflib.get_close_matches(wrong, known, n=1)
    return f" Did you mean {close[0]}?" if close else ""
