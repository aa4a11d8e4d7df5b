"""`goodnoise runs`: list and filter the stored runs."""

from goodnoise.experiments.commands.invocation import Invocation
from goodnoise.experiments.config import overrides
from goodnoise.experiments.console import counted, say
from goodnoise.experiments.report.tables import TextTable
from goodnoise.experiments.report.terminal import show_table
from goodnoise.experiments.runs.listing import list_runs


def main(invocation: Invocation) -> int:
    command, composer = invocation.command, invocation.composer
    seeds = overrides.parse(invocation.settings, composer.loader).get("seed")
    found = list_runs(command.options.runs_dir, command.overrides | ({"seed": seeds} if seeds else {}))
    rows = [[run.key, run.state, run.result, run.summary] for run in found]
    if rows:
        show_table(
            TextTable("", ["Key", "State", "Result", "Settings"], sorted(rows, key=lambda row: row[3]), 4)
        )
    say(f"{counted(len(rows), 'run')} in {command.options.runs_dir}.")
    return 0
