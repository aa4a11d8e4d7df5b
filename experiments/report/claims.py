"""Verdicts on the papers' claims: one contrast each, paired by seed, on seeds fixed beforehand."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Literal

from goodnoise.experiments.config.table import FEWEST_SEEDS, Claim, Selector, selects
from goodnoise.experiments.report.statistics import LEVEL, Estimate, margin, prediction_margin
from goodnoise.experiments.report.summaries import CellSummary

Verdict = Literal["reversed", "smaller", "holds", "not reproduced", "inconclusive", "not run"]


@dataclass(frozen=True)
class Finding:
    """A claim under one variant.

    Attributes:
        effect: positive in the claim's direction. It has an interval only once all the seeds are in.
        paper: the same contrast of the paper's numbers.
        seeds: those that the verdict uses.
        note: what the verdict's word leaves unsaid.
        baseline, paper_baseline: the mean of the baseline cells that belong to the claim's cells.
    """

    claim: Claim
    verdict: Verdict
    effect: Estimate
    paper: float | None
    seeds: Collection[int]
    note: str = ""
    baseline: float | None = None
    paper_baseline: float | None = None

    @property
    def planned(self) -> bool:
        return self.claim.planned and self.claim.seeds is not None

    @property
    def has_runs(self) -> bool:
        return bool(self.effect.n or self.note)

    @property
    def seeds_needed(self) -> int | None:
        """The count that gives a verdict. None once there is one, since more seeds must not change it."""
        return max(len(self.seeds), FEWEST_SEEDS) if self.verdict == "not run" else None


@dataclass(frozen=True)
class _Contrast:
    """The means of some groups of cells, less the means of others."""

    higher: list[list[CellSummary]]
    lower: list[list[CellSummary]]

    @property
    def cells(self) -> list[CellSummary]:
        return [cell for group in self.higher + self.lower for cell in group]

    @property
    def complete(self) -> bool:
        """A custom table may lack a group's cells, and another variant may never have been planned."""
        return all(self.higher + self.lower)

    def of(self, value: Callable[[CellSummary], float]) -> float:
        higher, lower = (
            sum(fmean(map(value, group)) for group in side) for side in (self.higher, self.lower)
        )
        return round(higher - lower, 9)

    def at_seed(self, seed: int) -> float:
        return self.of(lambda summary: summary.finished[seed])


def judge(
    claims: Sequence[Claim],
    summaries: Sequence[CellSummary],
    commands_seeds: Collection[int] | None = None,
    variants: Mapping[str, Sequence[CellSummary]] | None = None,
) -> list[Finding]:
    """Judge a table's claims under one variant.

    Args:
        commands_seeds: for claims that state no count. None stands for all that the claim's cells share.
        variants: the table's cells under each variant, for claims with `best_higher_of`.
    """
    family_size = Counter(claim.family for claim in claims)
    findings = []
    for claim in claims:
        others = [(variants or {}).get(name, []) for name in claim.best_higher_of]
        sources = [summaries, *(other for other in others if other is not summaries)]
        contrasts = [
            _Contrast(_groups(claim.higher, each), _groups(claim.lower, summaries)) for each in sources
        ]
        seeds = range(claim.seeds) if claim.seeds else commands_seeds
        findings.append(_judged(claim, contrasts, seeds, LEVEL / family_size[claim.family]))
    return findings


def _groups(selectors: Sequence[Selector], summaries: Sequence[CellSummary]) -> list[list[CellSummary]]:
    return [[each for each in summaries if selects(selector, each.cell.axes)] for selector in selectors]


def _judged(
    claim: Claim, contrasts: Sequence[_Contrast], seeds: Collection[int] | None, level: float
) -> Finding:
    """The claim is that each of the contrasts is positive. The first is the table's own."""
    own, cells = contrasts[0], [cell for contrast in contrasts for cell in contrast.cells]
    # The paper has no figure for a comparison with our other readings.
    printed = (
        not claim.best_higher_of and own.complete and all(each.cell.paper is not None for each in own.cells)
    )
    paper = own.of(lambda each: each.cell.paper or 0) if printed else None
    complete = all(contrast.complete for contrast in contrasts)
    finished = set.intersection(*(set(each.finished) for each in cells)) if complete else set()
    diverged = {seed for each in cells for seed in each.diverged}
    seeds = sorted(finished | diverged if seeds is None else seeds)
    present = [seed for seed in seeds if seed in finished]

    def found(verdict: Verdict, effect: Estimate, note: str = "") -> Finding:
        return Finding(claim, verdict, effect, paper, seeds, note, *_baselines(own, present))

    if diverged.intersection(seeds):  # the seeds that survived would flatter it
        return found("inconclusive", Estimate(None, None, None, None, 0), "a run diverged")
    if not present:
        return found("not run", Estimate(None, None, None, None, 0))
    samples = [[contrast.at_seed(seed) for seed in present] for contrast in contrasts]
    mean, n, needed = min(map(fmean, samples)), len(present), max(len(seeds), FEWEST_SEEDS)
    if n < needed:
        return found("not run", Estimate(mean, None, None, None, n), f"{n} of {needed} seeds")

    sd = stdev(min(samples, key=fmean))
    half = _margin_of_smallest(samples, level)
    effect = Estimate(mean, sd, mean - half, mean + half, n)
    luckiest_run = mean + prediction_margin(sd, n, level / claim.paper_best_of)
    verdict, note = _verdict(mean - half, mean + half, paper, luckiest_run)
    return found(verdict, effect, note)


def _verdict(low: float, high: float, paper: float | None, luckiest_run: float) -> tuple[Verdict, str]:
    if high < 0:
        return "reversed", ""
    if paper is None or paper <= 0:  # there is no size to compare with, so the sign alone is judged
        return "holds" if low > 0 else "inconclusive", ""
    if low > 0:
        return "smaller" if paper > luckiest_run else "holds", ""
    if high < paper:
        return "not reproduced", "the paper's could be one lucky run" * (paper <= luckiest_run)
    return "inconclusive", ""


def _margin_of_smallest(samples: Sequence[Sequence[float]], level: float) -> float:
    """Of an interval around the smallest of the samples' means that covers the smallest true mean.

    That lies above a bound only if every mean does, which needs no correction. It lies below one if any
    mean does, which needs Bonferroni's. For one sample, both give Student's interval.
    """
    means, n = [fmean(sample) for sample in samples], len(samples[0])
    spreads = [stdev(sample) for sample in samples]
    below = max(margin(sd, n, level) - (mean - min(means)) for mean, sd in zip(means, spreads, strict=True))
    above = min(
        margin(sd, n, level / len(samples)) + (mean - min(means))
        for mean, sd in zip(means, spreads, strict=True)
    )
    return max(below, above)


def _baselines(contrast: _Contrast, seeds: Sequence[int]) -> tuple[float | None, float | None]:
    """Ours, over those of the seeds that it has, and the paper's."""
    cells = list({id(each.baseline): each.baseline for each in contrast.cells if each.baseline}.values())
    ours = [[each.finished[seed] for seed in seeds if seed in each.finished] for each in cells]
    papers = [each.cell.paper for each in cells if each.cell.paper is not None]
    return (
        fmean(map(fmean, ours)) if cells and all(ours) else None,
        fmean(papers) if cells and len(papers) == len(cells) else None,
    )


def overall(verdicts: Sequence[Verdict]) -> str:
    """One claim's verdicts under all variants, in words that crown none of them."""
    counts = Counter(verdicts)
    given = [verdict for verdict in _BEST_FIRST if verdict in counts and verdict != "not run"]
    if len(verdicts) == 1 or not given:
        return verdicts[0]
    first, *rest = [verdict for verdict in _BEST_FIRST if verdict in counts]
    tally = [f"{first} under {counts[first]} of {len(verdicts)} readings"]
    tally += [f"{verdict} under {counts[verdict]}" for verdict in rest]
    return "depends on the reading: " * (len(given) > 1) + ", ".join(tally)


_BEST_FIRST: tuple[Verdict, ...] = (
    "holds",
    "smaller",
    "inconclusive",
    "not reproduced",
    "reversed",
    "not run",
)
