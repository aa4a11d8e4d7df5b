"""Results on the screen."""

from rich import box
from rich.table import Column, Table
from rich.text import Text

from goodnoise.experiments.console import console, say
from goodnoise.experiments.report.result import Result
from goodnoise.experiments.report.tables import Best, TextTable
from goodnoise.experiments.report.verdicts import Verdicts, printed_claims

_MOST_ROWS = 60


def show_result(result: Result) -> None:
    say(f"\n{result.spec.title}")
    for table in result.tables:
        hidden = table.rows[_MOST_ROWS:]
        noted = [row for row in hidden if result.spec.sweep and "best" in row[-1]]
        show_table(table._replace(rows=table.rows[:_MOST_ROWS] + noted))
        if len(hidden) > len(noted):
            say(f"{len(hidden) - len(noted):,} more lines are in {result.file('csv')}.")
    console.print(f"\n{result.caption}")
    kinds = [kind for kind in ("pdf", "csv", "md", "tex", "runs.csv") if result.file(kind).exists()]
    say(f"\nWritten: {result.file('png')}, and its .{', .'.join(kinds)}")


def show_verdicts(verdicts: Verdicts) -> None:
    _, header, rows, stub = printed_claims([verdicts], only_with_runs=True)
    if rows:
        show_table(TextTable("", header[1:], [row[1:] for row in rows], stub - 1))
    for claim, table in zip(verdicts.compared, verdicts.by_reading(), strict=True):
        if sum(bool(finding.effect.n) for finding in claim.values()) > 1:
            show_table(table)
    unfinished = [f for claim in verdicts.claims for f in claim.values() if f.effect.n and f.seeds_needed]
    if any(finding.claim.seeds for finding in unfinished):
        say("\nA claim has no verdict before its planned seeds are in. claim=<its id> trains just those.")
    if any(not finding.claim.seeds for finding in unfinished):
        say("\nFor a verdict, choose a count of three or more once, and give it to the claim as `seeds`.")


def show_table(table: TextTable) -> None:
    columns = [
        Column(Text(name), justify="left" if i < table.stub else "right", overflow="fold")
        for i, name in enumerate(table.header)
    ]
    shown = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False)
    for row in table.rows:
        shown.add_row(*(_styled(text, is_number=i >= table.stub) for i, text in enumerate(row)))
    say(f"\n{table.title}" if table.title else "")
    if console.is_terminal:
        console.print(shown)
    else:  # a log or a pipe has no edge to fold numbers at
        lines = console.render_lines(shown, console.options.update(width=10_000), pad=False)
        say("\n".join("".join(segment.text for segment in line).rstrip() for line in lines))


def _styled(text: str, is_number: bool) -> Text:
    """The best number gets a star too, since a log shows no bold."""
    if not isinstance(text, Best):
        return Text(text)
    return Text(f"*{text}" if is_number else text, style="bold")
