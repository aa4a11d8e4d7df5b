"""A table's claims under all its variants, as rows of text and of `claims.csv`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from goodnoise.experiments.config.table import Claim
from goodnoise.experiments.report.claims import Finding, judge, overall
from goodnoise.experiments.report.result import Result
from goodnoise.experiments.report.tables import TextTable, interval

CSV_HEADER = [
    *("table", "claim", "effect", "ci_low", "ci_high", "n", "paper", "verdict", "seeds_needed"),
    *("id", "variant", "seeds_planned", "planned_beforehand", "baseline", "paper_baseline", "note"),
]

ByVariant = dict[str, Finding]


@dataclass(frozen=True)
class Verdicts:
    """`results` are one table's, in one folder: one for each variant."""

    results: Sequence[Result]

    @property
    def name(self) -> str:
        return self.results[0].spec.table_name

    @property
    def plot_file(self) -> Path:
        return self.results[0].folder / f"{self.name}-variants.png"

    @cached_property
    def claims(self) -> list[ByVariant]:
        cells = {result.spec.variant: result.claimed for result in self.results}
        by_id: dict[str, ByVariant] = {}
        runs_by_id: dict[str, set[tuple[str, str]]] = {}
        for result in self.results:
            for finding in judge(result.spec.table.claims, result.claimed, result.commands_seeds, cells):
                runs = {each.cell.result_key for each in result.claimed if finding.claim.uses(each.cell.axes)}
                first_runs = runs_by_id.setdefault(finding.claim.id, runs)
                # A variant that changes none of a claim's runs is no other reading of that claim.
                if runs is first_runs or runs != first_runs or not any(key for key, _ in runs):
                    by_id.setdefault(finding.claim.id, {})[result.spec.variant] = finding
        return list(by_id.values())

    @property
    def compared(self) -> list[ByVariant]:
        """The claims that have several readings, and runs under at least one."""
        return [claim for claim in self.claims if len(claim) > 1 and _has_runs(claim)]

    def unit_of(self, claim: Claim) -> str:
        cells = (cell for result in self.results for cell in result.spec.claimed or result.spec.cells)
        return next((cell.unit for cell in cells if claim.uses(cell.axes) and cell.unit), "")

    def csv_rows(self) -> list[list[object]]:
        return [
            [
                *(self.name, f.claim.says, f.effect.mean, f.effect.low, f.effect.high, f.effect.n, f.paper),
                *(f.verdict, f.seeds_needed, f.claim.id, variant, len(f.seeds) or None),
                *("yes" if f.planned else "no", f.baseline, f.paper_baseline, f.note),
            ]
            for claim in self.claims
            for variant, f in claim.items()
        ]

    def by_reading(self) -> list[TextTable]:
        """A table for each compared claim, with a row for each variant."""
        header = ["Variant", "Verdict", "Our effect", "Our baseline", "Minus the paper's", "Seeds"]
        return [
            TextTable(
                first(claim).claim.says,
                header,
                [
                    [variant, verdict_text(f), effect_text(f), *baseline_texts(f), seeds_text([f])]
                    for variant, f in claim.items()
                ],
                2,
            )
            for claim in self.compared
        ]


def printed_claims(tables: Sequence[Verdicts], only_with_runs: bool = False) -> TextTable:
    """A row for each claim, however many readings it has. Those without any run come last."""
    claims = [(table.name, claim) for table in tables for claim in table.claims]
    rows = []
    for name, claim in sorted(claims, key=lambda each: not _has_runs(each[1])):
        findings = list(claim.values())
        judged = [f for f in findings if f.effect.low is not None] or [f for f in findings if f.effect.n]
        means = sorted(f.effect.mean or 0 for f in judged)
        verdict = overall([f.verdict for f in findings])
        if len(findings) == 1 or (verdict == "not run" and len(judged) == 1):
            verdict = verdict_text((judged or findings)[0])
        effect = (
            f"{means[0]:+z.2f} to {means[-1]:+z.2f}"
            if len(means) > 1
            else effect_text((judged or findings)[0])
        )
        stated, paper = findings[0].claim, paper_text(findings[0])
        if _has_runs(claim) or not only_with_runs:
            rows.append([name, stated.id, stated.says, verdict, effect, paper, seeds_text(judged)])
    return TextTable(
        "Claims", ["Result", "Id", "Claim", "Verdict", "Our effect", "Paper's", "Seeds"], rows, 4
    )


def first(claim: ByVariant) -> Finding:
    return next(iter(claim.values()))


def _has_runs(claim: ByVariant) -> bool:
    return any(finding.has_runs for finding in claim.values())


def verdict_text(finding: Finding) -> str:
    return ": ".join(filter(None, [finding.verdict, finding.note]))


def effect_text(finding: Finding) -> str:
    effect = finding.effect
    return interval(effect, 4 if effect.sd and effect.sd < 0.01 else 2, "+")


def paper_text(finding: Finding) -> str:
    return "" if finding.paper is None else f"{finding.paper:+.2f}"


def baseline_texts(finding: Finding) -> list[str]:
    ours, paper = finding.baseline, finding.paper_baseline
    if ours is None:
        return ["", ""]
    return [f"{ours:.2f}", "" if paper is None else f"{ours - paper:+z.2f}"]


def seeds_text(findings: Sequence[Finding]) -> str:
    counts = sorted({finding.effect.n for finding in findings} or {0})
    unplanned = any(finding.effect.low is not None and not finding.planned for finding in findings)
    return " to ".join(map(str, dict.fromkeys([counts[0], counts[-1]]))) + ", not planned" * unplanned
