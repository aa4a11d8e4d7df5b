"""Faults that the user can fix. The command line prints them without a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager


class UserError(ValueError):
    """Its message names the cause and, where there is one, the cure."""


class MissingDataError(UserError):
    """A data file is absent, as opposed to damaged."""


class RunFailedError(RuntimeError):
    """A run that Python asked for gave no result."""


class RunDivergedError(RunFailedError):
    """Its loss is not finite. Asking again gives the same answer at once."""


@contextmanager
def blamed_on(setting: str) -> Iterator[None]:
    """Report any failure of code that a setting names, ours or the user's, as a fault in that setting."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        cause: BaseException = error
        while cause.__cause__:  # Hydra wraps the telling error in its own
            cause = cause.__cause__
        raise UserError(f"{setting}: {cause}") from error


def check_format(found: int, newest: int, file: object) -> None:
    if found > newest:
        raise UserError(f"{file} has format {found}, but this goodnoise reads up to {newest}. Upgrade it.")
