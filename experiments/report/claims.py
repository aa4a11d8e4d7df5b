"""Verdicts on what the papers claim in words: one contrast each, paired by seed."""

from collections.abc import Callable, Sequence
from statistics import fmean
from typing import NamedTuple

from goodnoise.experiments.config.table import Claim, selects
from goodnoise.experiments.report.statistics import LEVEL, Estimate, estimate, seeds_to_detect
from goodnoise.experiments.report.summaries import Summary

_FEWEST_SEEDS = 3


class Finding(NamedTuple):
    """A positive effect is in the claim's direction. Its interval is corrected for the table's claims."""

    says: str
    effect: Estimate
    paper: float | None
    verdict: str
    seeds_needed: int | None


def judge(claims: Sequence[Claim], summaries: Sequence[Summary]) -> list[Finding]:
    return [_judged(claim, summaries, LEVEL / len(claims)) for claim in claims]


def _judged(claim: Claim, summaries: Sequence[Summary], level: float) -> Finding:
    terms = [
        (sign, [each for each in summaries if selects(selector, each.cell.axes)])
        for sign, selectors in [(1, claim.higher), (-1, claim.lower)]
        for selector in selectors
    ]
    if not all(group for _, group in terms):  # a custom table may lack the cells
        return Finding(claim.says, estimate([]), None, "not run", None)
    cells = [each for _, group in terms for each in group]

    def contrast(value: Callable[[Summary], float]) -> float:
        return round(sum(sign * fmean(map(value, group)) for sign, group in terms), 9)

    seeds = sorted(set.intersection(*(set(each.by_seed) for each in cells)))
    effect = estimate((contrast(lambda each, seed=seed: each.by_seed[seed]) for seed in seeds), level)  # type: ignore[misc]
    printed = all(each.cell.paper is not None for each in cells)
    paper = contrast(lambda each: each.cell.paper or 0) if printed else None
    if not seeds:
        verdict = "inconclusive" if any(each.diverged for each in cells) else "not run"
        return Finding(claim.says, effect, paper, verdict, None)
    if effect.n < _FEWEST_SEEDS or effect.low is None or effect.high is None or effect.sd is None:
        return Finding(claim.says, effect, paper, "inconclusive", _FEWEST_SEEDS)
    if effect.low > 0 or effect.high < 0:
        return Finding(claim.says, effect, paper, "holds" if effect.low > 0 else "reversed", None)
    needed = seeds_to_detect(paper, effect.sd, level) if paper else None
    return Finding(claim.says, effect, paper, "inconclusive", needed)
