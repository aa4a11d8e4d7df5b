"""`goodnoise runs`: list and filter the stored runs."""

from goodnoise.experiments.commands.invocation import Invocation
from goodnoise.experiments.config import overrides
from goodnoise.experiments.console import counted, say
from goodnoise.experiments.files import csv_text
from goodnoise.experiments.report.tables import TextTable
from goodnoise.experiments.report.terminal import show_table
from goodnoise.experiments.runs.listing import distinguishing, filtered, list_runs, table_of


def main(invocation: Invocation) -> int:
    command, composer = invocation.command, invocation.composer
    seeds = overrides.parse(invocation.settings, composer.loader).get("seed")
    stored = list_runs(command.options.runs_dir, {})
    found = filtered(stored, command.overrides | ({"seed": seeds} if seeds else {}))
    if invocation.flags.csv:
        columns, values = table_of(found)
        texts = ([None if value is None else overrides.as_text(value) for value in row] for row in values)
        print(csv_text([columns, *texts]), end="")
        return 0
    summaries = dict(zip((run.key for run in stored), distinguishing(stored), strict=True))
    rows = [[run.key, run.state, run.result, summaries[run.key]] for run in found]
    if rows:
        show_table(
            TextTable("", ["Key", "State", "Result", "Settings"], sorted(rows, key=lambda row: row[3]), 4)
        )
    say(f"{counted(len(rows), 'run')} in {command.options.runs_dir}.")
    return 0
