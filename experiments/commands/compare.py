"""`goodnoise compare`: tune the baseline, tune each rival alike, then test them all on fresh seeds."""

from collections.abc import Sequence
from pathlib import Path

from goodnoise.experiments.commands.compare_results import recorded_comparison
from goodnoise.experiments.commands.compare_stages import Stages
from goodnoise.experiments.commands.invocation import Invocation, exit_code
from goodnoise.experiments.config.command_line import typed
from goodnoise.experiments.config.contenders import read_lineup
from goodnoise.experiments.config.search import Interval
from goodnoise.experiments.console import console, counted, say
from goodnoise.experiments.errors import UserError
from goodnoise.experiments.report.comparison import Findings
from goodnoise.experiments.report.comparison_files import draw_comparison
from goodnoise.experiments.report.paired import METRICS
from goodnoise.experiments.report.terminal import show_table
from goodnoise.experiments.runs.pending import PendingRuns
from goodnoise.experiments.runs.planning import Plan
from goodnoise.experiments.store.comparisons import save_comparison


def main(invocation: Invocation) -> int:
    command, composer = invocation.command, invocation.composer
    lineup = read_lineup(command, composer)
    if lineup.experiment.measure not in METRICS:
        raise UserError(
            f"compare counts right answers image by image, so measure={lineup.experiment.measure} "
            f"should be one of {', '.join(METRICS)}"
        )
    stages = Stages(lineup, command, composer)
    folder = command.options.results_dir / "comparisons" / (command.options.name or stages.name)

    def pending(plans: Sequence[Plan]) -> PendingRuns:
        return PendingRuns(plans, command, composer, recorded=())

    # This tries every rival on the model, so that a fault of any shows before the baseline trains.
    everything = pending([*stages.baseline_trials(), *stages.rival_trials(), *stages.final_runs()])
    _describe(stages)
    everything.announce("compare")
    if command.options.dry_run:
        say(f"Results would go to {folder}.")
        return 0

    everything.fetch_data()
    for title, plans in [
        ("Tuning the baseline", stages.baseline_trials),
        ("Tuning the rivals", stages.rival_trials),
        ("Training the winners on fresh seeds", stages.final_runs),
    ]:
        stage = pending(plans())
        if stage.to_do:
            say(f"\n{title}: {counted(len(stage.to_do), 'run')}.")
        if code := exit_code(stage.launch()):
            return code

    if kept := save_comparison(recorded_comparison(stages), folder):
        say(f"{folder} had results for other settings. They are kept in {kept}.")
    _show(draw_comparison(folder), folder)
    return 0


def _describe(stages: Stages) -> None:
    for contender in stages.contenders:
        ranges = {
            key: [each] if isinstance(each, Interval) else each for key, each in contender.ranges.items()
        }
        tuning = f"{counted(len(contender.trials), 'trial')} over {typed(ranges)}"
        name = "The baseline" if contender is stages.lineup.baseline else contender.name
        say(f"{name}: {tuning if contender.is_tuned else 'not tuned, as there is only one setting to try'}.")
    _, images, origin = stages.validation
    if images:
        say(f"Trials are scored on {images:,} validation images, {origin}.")
    say(f"Each is then trained on {len(stages.seeds)} fresh seeds, and scored on the test set.")


def _show(findings: Findings, folder: Path) -> None:
    say(f"\n{findings.title}")
    show_table(findings.table)
    console.print(f"\n{findings.caption}")
    say(f"\nWritten: {folder / 'index.html'}, and beside it summary.csv, .md, .tex, .png, .pdf and runs.csv")
    say(f"\n{findings.sentence}")
