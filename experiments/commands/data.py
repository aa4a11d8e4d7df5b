"""`goodnoise data`: download and verify data sets."""

from goodnoise.experiments.commands.invocation import Invocation, exit_code
from goodnoise.experiments.console import say
from goodnoise.experiments.errors import MissingDataError, UserError
from goodnoise.experiments.runs.launch import LaunchResult
from goodnoise.experiments.runs.runner import runner_of


def main(invocation: Invocation) -> int:
    invocation.refuse_overrides()
    names = invocation.names
    command, composer = invocation.command, invocation.composer
    failures = []
    for name in names or composer.loader.get_group_options("dataset"):
        try:
            if name == "folder" and not names:
                continue
            experiment = composer.experiment({"dataset": name}).experiment
            if names or experiment.dataset.files:
                runner_of(experiment).prepare([experiment], command.options)
                say(f"{name} is ready.")
        except UserError as error:
            if len(names) == 1:
                raise
            if isinstance(error, MissingDataError) and not names and experiment.dataset.optional:
                say(str(error))
            else:
                failures.append(str(error))
    say(f"Data folder: {command.options.data_dir}")
    return exit_code(LaunchResult(failures))
