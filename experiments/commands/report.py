"""`goodnoise report`: redraw everything from what has finished."""

from goodnoise.experiments.commands.invocation import Invocation, exit_code
from goodnoise.experiments.commands.publishing import redraw
from goodnoise.experiments.console import say
from goodnoise.experiments.errors import UserError
from goodnoise.experiments.report.comparison_files import draw_comparison
from goodnoise.experiments.runs.launch import LaunchResult
from goodnoise.experiments.store.comparisons import comparison_folders


def main(invocation: Invocation) -> int:
    invocation.refuse_overrides()
    command, composer = invocation.command, invocation.composer
    results_dir = command.options.results_dir
    folders, failures = redraw(command, composer)
    for folder in comparison_folders(results_dir):
        try:
            draw_comparison(folder)
            folders.append(folder)
        except UserError as error:
            failures.append(str(error))
    for folder in folders:
        say(f"Redrawn: {folder}")
    if not (folders or failures):
        published = results_dir / "published"
        say(
            f"There are no results in {results_dir} yet."
            + f" To redraw the published ones, add results_dir={published}." * published.exists()
        )
    return exit_code(LaunchResult(failures))
