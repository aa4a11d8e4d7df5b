"""`goodnoise train`: one run, or a sweep and its summary."""

from goodnoise.experiments.commands.invocation import Invocation, exit_code
from goodnoise.experiments.commands.publishing import carry_out, say_superseded
from goodnoise.experiments.config.search import is_swept
from goodnoise.experiments.console import duration, say
from goodnoise.experiments.errors import UserError
from goodnoise.experiments.runs.pending import PendingRuns
from goodnoise.experiments.runs.planning import plan_sweep
from goodnoise.experiments.store.records import RunFolder, stored_runs


def main(invocation: Invocation) -> int:
    command, composer = invocation.command, invocation.composer
    multirun = invocation.flags.multirun
    swept = [key for key, values in command.overrides.items() if is_swept(values)]
    swept += ["seed"] if command.listed_seeds else []
    if swept and not multirun:
        raise UserError(f"{swept[0]} has several values. To sweep them, add -m.")
    plan = plan_sweep(command, composer)
    if multirun or len(plan.seeds) > 1:
        return exit_code(carry_out(plan.folder.name, [plan], command, composer))

    pending = PendingRuns([plan], command, composer, recorded=())
    pending.announce("train")
    say_superseded([plan], {}, stored_runs(command.options.runs_dir))
    if command.options.dry_run:
        return 0
    pending.fetch_data()
    if code := exit_code(pending.launch()):
        return code
    folder = RunFolder(command.options.runs_dir / pending.runs[0].key)
    record = folder.record()
    assert record
    if record.state == "diverged":
        raise UserError(f"the run diverged: its loss is not finite. Try a lower recipe.lr. See {folder.path}")
    cell, experiment, _ = plan.planned[0]
    condition = getattr(experiment, "condition", "")
    say(f"{cell.unit}{condition}: {record.results[cell.result_name]:.4g}")
    others = (f"{name} {value:.4g}" for name, value in record.results.items() if name != cell.result_name)
    say(f"Also: {', '.join(others)}.")
    say(f"It took {duration(record.seconds)}. Written: {folder.path}")
    return 0
