"""One page for all budgets: the answer in words, a picture of the claims, and the evidence on each."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from goodnoise.experiments.config.table import DEFAULT, table_files
from goodnoise.experiments.files import write_text
from goodnoise.experiments.report import verdicts
from goodnoise.experiments.report.claims import Finding, overall
from goodnoise.experiments.report.effects import EffectPanel, plot_claims
from goodnoise.experiments.report.page import embedded, verdicts_of
from goodnoise.experiments.report.result import TEMPLATES
from goodnoise.experiments.report.tables import TextTable
from goodnoise.experiments.report.verdicts import ByVariant, Verdicts
from goodnoise.experiments.store.specs import reproducing

BUDGETS_WITH_VERDICTS = ("paper", "medium", "quick")

_HEADER = [
    "Claim",
    "Budget",
    "Reading",
    "Verdict",
    "Our effect",
    "Paper's",
    "Our baseline",
    "Minus the paper's",
    "Seeds",
]
# What is said of one claim and of several, in the order in which the answer names them.
_IN_WORDS = {
    "holds": ("holds", "hold"),
    "smaller": ("has a smaller effect than the paper's", "have a smaller effect than the paper's"),
    "not reproduced": ("is not reproduced", "are not reproduced"),
    "reversed": ("is reversed", "are reversed"),
    "depends": ("depends on the reading", "depend on the reading"),
    "inconclusive": ("is inconclusive", "are inconclusive"),
    "not run": ("has not been run", "have not been run"),
}


@dataclass(frozen=True)
class TableEvidence:
    """A packaged table under each budget. Its title reads "Paper, Part: topic"."""

    by_budget: dict[str, Verdicts]

    @property
    def name(self) -> str:
        return self.by_budget["paper"].name

    @property
    def title(self) -> str:
        return self.by_budget["paper"].results[0].spec.table.title

    @property
    def paper(self) -> str:
        return self.title.partition(", ")[0]

    @property
    def part(self) -> str:
        return self.title.partition(", ")[2].partition(":")[0]

    def claims(self, budget: str = "paper") -> list[ByVariant]:
        return self.by_budget[budget].claims if budget in self.by_budget else []

    def measured(self, claim: ByVariant) -> dict[tuple[str, str], Finding]:
        """The claim's findings that have runs, by budget and variant."""
        return {
            (budget, variant): finding
            for budget in self.by_budget
            for same in self.claims(budget)
            for variant, finding in same.items()
            if finding.claim.id == verdicts.first(claim).claim.id and finding.has_runs
        }

    @property
    def budgets_with_runs(self) -> list[str]:
        return list(dict.fromkeys(budget for claim in self.claims() for budget, _ in self.measured(claim)))

    @property
    def evidence(self) -> TextTable:
        """Each claim's status at the paper's protocol, and under it whatever has been run."""
        rows = []
        for claim in self.claims():
            measured, first = self.measured(claim), verdicts.first(claim)
            paper = verdicts.paper_text(first)
            if len(claim) == 1 and first.has_runs:
                rows.append(
                    [first.claim.says, "paper", "", *_measures(measured.pop(("paper", DEFAULT)), paper)]
                )
            else:
                status = overall([finding.verdict for finding in claim.values()])
                rows.append(
                    [first.claim.says, "paper", "all" * (len(claim) > 1), status, "", paper, "", "", ""]
                )
            rows += [
                ["", budget, variant * (len(claim) > 1), *_measures(finding, "")]
                for (budget, variant), finding in measured.items()
            ]
        return TextTable(self.title, _HEADER, rows, 4)

    @property
    def remarks(self) -> str:
        """What a referee asks of a claim that does not reproduce, beyond its row."""
        default, *others = (result.spec for result in self.by_budget["paper"].results)
        tried = {variant for claim in self.claims() for _, variant in self.measured(claim)}
        if not tried:
            return f"Its cost: {default.table.cost}" * bool(default.table.cost)
        remarks = [
            f"Reading {spec.variant}{'' if spec.variant in tried else ' (not run)'}: "
            + spec.table.caption.removeprefix(default.table.caption).strip()
            for spec in others
        ]
        has_control = any(verdicts.first(claim).claim.is_control for claim in self.claims())
        return " ".join(remarks + ["No control is planned."] * (not has_control))

    @property
    def command(self) -> str:
        """What gives the missing verdicts at the paper's protocol. Empty if none is missing."""
        missing = [
            v for claim in self.claims() for v, finding in claim.items() if finding.verdict == "not run"
        ]
        variants = " variant=all" * any(variant != DEFAULT for variant in missing)
        return f"{reproducing(self.name, 'paper', DEFAULT)} claim=all{variants}" * bool(missing)


def write_overview(root: Path) -> None:
    """Of the packaged tables in `root`. It is not called README.md, since `root` may be a user's project."""
    budgets = [budget for budget in BUDGETS_WITH_VERDICTS if budget == "paper" or (root / budget).is_dir()]
    tables = [
        TableEvidence({each: verdicts_of(name, root / each) for each in budgets}) for name in table_files()
    ]
    tables = [table for table in tables if table.claims()]
    panels = [panel for table in tables for panel in _panels(table)]
    plot = root / "overview.png" if panels else None
    if plot:
        plot_claims(plot, panels, sum(len(table.claims()) for table in tables))
    papers = {
        paper: [each for each in tables if each.paper == paper]
        for paper in _distinct(t.paper for t in tables)
    }
    context = {
        "answer": " ".join(_answer(paper, own) for paper, own in papers.items()),
        "papers": papers,
        "plot": plot,
        "embedded": embedded,
        "budget": "paper",
        "custom": False,
    }
    for name in ("overview.md", "overview.html"):
        write_text(root / name, TEMPLATES.get_template(f"{name}.jinja").render(context))


def _panels(table: TableEvidence) -> list[EffectPanel]:
    return [
        EffectPanel(
            f"{table.title.partition(':')[0]}. {verdicts.first(claim).claim.says}",
            table.by_budget[next(iter(measured))[0]].unit_of(next(iter(measured.values())).claim),
            {
                f"{budget} budget" + f", {variant}" * (len(claim) > 1): f
                for (budget, variant), f in measured.items()
            },
        )
        for claim in table.claims()
        for measured in [table.measured(claim)]
        if any(finding.verdict != "not run" for finding in measured.values())
    ]


def _measures(finding: Finding, paper: str) -> list[str]:
    words = [verdicts.verdict_text(finding), verdicts.effect_text(finding), paper]
    return [*words, *verdicts.baseline_texts(finding), verdicts.seeds_text([finding])]


def _answer(paper: str, tables: Sequence[TableEvidence]) -> str:
    """Controls are ours and not the paper's, so they are not counted."""

    def own_claims(budget: str) -> list[tuple[str, ByVariant]]:
        claims = ((table.part, claim) for table in tables for claim in table.claims(budget))
        return [(part, claim) for part, claim in claims if not verdicts.first(claim).claim.is_control]

    claims = own_claims("paper")
    sentences = [f"Of {paper}'s {len(claims)} claims at its own protocol, {_tally(claims)}.{_caveat(claims)}"]
    for budget in BUDGETS_WITH_VERDICTS[1:]:
        if judged := [(part, claim) for part, claim in own_claims(budget) if _status(claim) != "not run"]:
            sentences.append(f"At the smaller {budget} budget, {_tally(judged)}.{_caveat(judged)}")
    return " ".join(sentences)


def _caveat(claims: Sequence[tuple[str, ByVariant]]) -> str:
    judged = [claim for _, claim in claims if _status(claim) != "not run"]
    partly = sum("not run" in _verdicts(claim) for claim in judged)
    which = "that verdict" if len(judged) == 1 else f"{partly} of those verdicts"
    return f" For {which}, some readings of the paper are not run." * bool(partly)


def _tally(claims: Sequence[tuple[str, ByVariant]]) -> str:
    counts, clauses = Counter(_status(claim) for _, claim in claims), []
    for status, (of_one, of_several) in _IN_WORDS.items():
        if counts[status]:
            parts = ", ".join(_distinct(part for part, claim in claims if _status(claim) == status))
            clauses.append(f"{counts[status]} {of_one if counts[status] == 1 else of_several} ({parts})")
    return " and ".join(filter(None, [", ".join(clauses[:-1]), clauses[-1]]))


def _status(claim: ByVariant) -> str:
    given = _verdicts(claim) - {"not run"}
    return "depends" if len(given) > 1 else next(iter(given), "not run")


def _verdicts(claim: ByVariant) -> set[str]:
    return {finding.verdict for finding in claim.values()}


def _distinct(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))
