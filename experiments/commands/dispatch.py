"""From the arguments to the `main` of the command's own module."""

from argparse import Namespace
from importlib import import_module

from goodnoise.experiments.commands.invocation import Invocation
from goodnoise.experiments.config import overrides
from goodnoise.experiments.config.command import read_command
from goodnoise.experiments.config.composer import composing
from goodnoise.experiments.config.inspection import ask_hydra
from goodnoise.experiments.config.table import DEFAULT, load_table
from goodnoise.experiments.console import say
from goodnoise.experiments.errors import UserError
from goodnoise.experiments.signals import stopping_at

_ONLY_FOR = {
    "variant": ["reproduce"],
    "claim": ["reproduce"],
    "trials": ["train", "compare"],
    "suite": ["evaluate"],
    "tensorboard": ["train", "reproduce", "compare"],
}


def run(arguments: Namespace) -> int:
    names = [word for word in arguments.words if "=" not in word and not word.startswith("~")]
    settings = [word for word in arguments.words if word not in names]
    if names and arguments.command not in ("reproduce", "data", "evaluate"):
        raise UserError(f"cannot read {names[0]!r}: settings are written key=value, with no spaces")
    with composing(arguments.config_dir) as composer:
        command = read_command(settings, composer, default_trials=arguments.command == "compare")
        if not (arguments.cfg or arguments.info):
            with stopping_at(command.options.stop_time) as out_of_time:
                try:
                    return _run_command(Invocation(arguments, names, settings, command, composer))
                except KeyboardInterrupt:
                    if not out_of_time.is_set():
                        raise
            say("Stopped for max_time. The work so far is saved, and the same command goes on from here.")
            return 0
        if arguments.command == "reproduce" and names:
            variant = next((name for name in command.options.variant if name != "all"), DEFAULT)
            table = load_table(names[0], command.options.budget, composer.config_dir, variant)
            first = {key: values[0] for grid in table.grids[-1:] for key, values in grid.axes.items()}
            own = {**table.settings, **(table.grids[-1].settings if table.grids else {}), **first}
            absent = composer.experiment({**own, "budget": table.budget}).absent
            own = {key: value for key, value in own.items() if key not in (*absent, *command.overrides)}
            settings = [*overrides.for_hydra(own), *settings, f"budget={table.budget}"]
    return ask_hydra(arguments, settings)


def _run_command(invocation: Invocation) -> int:
    name = invocation.flags.command
    for key, commands in _ONLY_FOR.items():
        if getattr(invocation.command.options, key) and name not in commands:
            raise UserError(f"{name} has no use for {key}, which is a setting of {' and '.join(commands)}")
    code: int = import_module(f"goodnoise.experiments.commands.{name}").main(invocation)
    return code
