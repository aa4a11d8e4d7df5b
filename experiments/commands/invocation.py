"""What a command's `main` is given, and how it ends."""

import sys
from argparse import Namespace
from typing import NamedTuple

from goodnoise.experiments.config.command import Command
from goodnoise.experiments.config.composer import Composer
from goodnoise.experiments.errors import UserError
from goodnoise.experiments.runs.launch import LaunchResult


class Invocation(NamedTuple):
    """`names` are the words without `=`. `settings` are the others, which `command` has parsed."""

    flags: Namespace
    names: list[str]
    settings: list[str]
    command: Command
    composer: Composer

    def refuse_overrides(self) -> None:
        if self.command.overrides:
            raise UserError(f"{self.flags.command} has no use for {next(iter(self.command.overrides))}")


def exit_code(launched: LaunchResult) -> int:
    sys.stdout.flush()
    for failure in launched.failures:
        print(f"Error: {failure}", file=sys.stderr)
    if launched.stopped:
        raise KeyboardInterrupt
    return int(bool(launched.failures))
