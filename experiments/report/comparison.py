"""What a comparison says: its sentence, its tables and their caption."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from goodnoise.experiments.console import counted
from goodnoise.experiments.report.paired import Scores, Standing, accuracies, crossed_estimate, standings
from goodnoise.experiments.report.statistics import Estimate
from goodnoise.experiments.report.tables import TextTable
from goodnoise.experiments.store.comparisons import Comparison, Entry, FinalRun
from goodnoise.experiments.store.specs import on_validation

_SUMMARY_HEADER = (
    *("regularizer", "chosen", "mean", "sd", "ci_low", "ci_high", "n"),
    *("difference", "difference_low", "difference_high", "verdict"),
)


@dataclass(frozen=True)
class Findings:
    comparison: Comparison

    @property
    def title(self) -> str:
        return f"Regularizers for {self.comparison.task}"

    @property
    def lower_is_better(self) -> bool:
        return self.comparison.metric == "error"

    def _accuracies(self, runs: Sequence[FinalRun]) -> Scores:
        correct = np.array([list(run.correct or "") for run in runs]) == "1"
        balanced = self.comparison.metric == "balanced_accuracy"
        return accuracies(correct, np.array(self.comparison.labels), balanced)

    def _in_the_metric(self, runs: Sequence[FinalRun]) -> Scores:
        values, step = self._accuracies(runs)
        return Scores(100 - values if self.lower_is_better else values, step)

    @cached_property
    def standings(self) -> list[Standing]:
        """A rival with a diverged run has none, since its other seeds would flatter it."""
        baseline, rivals = self.comparison.baseline, self.comparison.rivals
        finished = {each.regularizer: self._accuracies(each.finals) for each in rivals if not each.diverged}
        return standings(self._accuracies(baseline.finals), finished, tried=len(rivals))

    @property
    def diverged(self) -> list[str]:
        return [entry.regularizer for entry in self.comparison.rivals if entry.diverged]

    @property
    def ranked(self) -> list[tuple[Entry, Standing | None]]:
        """The baseline, then the rivals by their gain, then those that diverged."""
        entries = {entry.regularizer: entry for entry in self.comparison.rivals}
        return [
            (self.comparison.baseline, None),
            *((entries[standing.name], standing) for standing in self.standings),
            *((entries[name], None) for name in self.diverged),
        ]

    def result(self, entry: Entry) -> Estimate:
        if entry.diverged:
            return Estimate(None, None, None, None, 0)
        found = crossed_estimate(self._in_the_metric(entry.finals))
        return found._replace(low=max(found.low or 0.0, 0.0), high=min(found.high or 0.0, 100.0))

    def verdict(self, entry: Entry, standing: Standing | None) -> str:
        return standing.verdict if standing else "not shown" if entry.diverged else "baseline"

    @property
    def sentence(self) -> str:
        helping = [each for each in self.standings if each.verdict == "helps"]
        harming = [each.name for each in self.standings if each.verdict == "harms"]
        open_ones = [each for each in self.standings if each.verdict == "not shown"]
        if helping:
            clauses = [_gain_in_words(helping, self.standings)]
        elif open_ones:
            largest = max(open_ones, key=lambda each: each.high)
            possible = f"a gain of up to {largest.high:.2f} points is still possible, with {largest.name}"
            baseline = self._accuracies(self.comparison.baseline.finals).values
            if largest.high >= 100 - baseline.mean():  # more than all of the baseline's error
                possible = "{} seeds and {:,} test images are too few to rule out any gain".format(
                    *baseline.shape
                )
            clauses = [f"No regularizer is shown to help, though {possible}"]
        else:
            clauses = ["No regularizer is shown to help"]
        if harming:
            clauses.append(f"{_listed(harming)} {'harms' if len(harming) == 1 else 'harm'}")
        if self.diverged:
            clauses.append(f"{_listed(self.diverged)} diverged")
        warning = "On the smoke budget's generated images, which prove nothing: "
        return warning * (self.comparison.budget == "smoke") + "; ".join(clauses) + "."

    @cached_property
    def table(self) -> TextTable:
        rows = []
        for entry, standing in self.ranked:
            mean, _, low, high, _ = self.result(entry)
            rows.append(
                [
                    self._rank(standing) if standing else "",
                    entry.regularizer,
                    entry.chosen.replace("regularizer.", "").replace("recipe.", ""),
                    self.verdict(entry, standing),
                    "diverged" if entry.diverged else f"{mean:.2f} ({low:.2f} to {high:.2f})",
                    _gain(standing) if standing else "",
                ]
            )
        header = ["Rank", "Regularizer", "Chosen", "Verdict", self.comparison.unit, "Gain (points)"]
        return TextTable("", header, rows, stub=4)

    def _rank(self, standing: Standing) -> str:
        """Every place that the rival could have."""
        first, last = 1 + len(standing.beaten_by), len(self.standings) - len(standing.beats)
        return str(first) if first == last else f"{first}–{last}"

    @cached_property
    def trials(self) -> TextTable:
        rows = [
            [
                entry.regularizer,
                trial.settings,
                "diverged" if trial.validation is None else f"{trial.validation:.2f}",
            ]
            for entry in self.comparison.entries
            for trial in entry.trials
        ]
        header = ["Regularizer", "Settings", on_validation(self.comparison.unit)]
        return TextTable("Trials", header, rows, stub=2)

    @property
    def protocol(self) -> str:
        comparison = self.comparison
        seeds, images = len(comparison.baseline.finals), len(comparison.labels)
        return (
            f"{comparison.budget.capitalize()} budget. "
            * (comparison.budget != "paper")
            + f"The 95% intervals cover the {seeds} seeds and the draw of the {images:,} test images. "
            f"A gain is paired with the baseline, and its interval allows for "
            f"{counted(len(comparison.rivals), 'rival')}."
        )

    @property
    def caption(self) -> str:
        comparison = self.comparison
        most = max(len(entry.trials) for entry in comparison.entries)
        untuned = [entry.regularizer for entry in comparison.entries if not entry.trials]
        parts = {
            self.protocol: True,
            "A rank spans the places that the data cannot rule out.": len(self.standings) > 1,
            f"Each choice is the best of up to {most} trials on {comparison.validation_images:,} validation "
            "images, on a seed of their own.": most,
            f"Not tuned: {', '.join(untuned)}.": untuned,
            "The rivals train with the baseline's chosen settings.": comparison.baseline.chosen,
        }
        return " ".join(text for text, applies in parts.items() if applies)

    def summary_rows(self) -> list[Sequence[object]]:
        """A difference is the rival's number less the baseline's, as in a sweep."""
        rows: list[Sequence[object]] = [_SUMMARY_HEADER]
        for entry, standing in self.ranked:
            difference: Sequence[float | None] = [None] * 3
            if standing and self.lower_is_better:
                difference = [0 - standing.gain, -standing.high, -standing.low]
            elif standing:
                difference = [standing.gain, standing.low, standing.high]
            verdict = self.verdict(entry, standing)
            rows.append([entry.regularizer, entry.chosen, *self.result(entry), *difference, verdict])
        return rows

    def run_rows(self) -> list[Sequence[object]]:
        rows: list[Sequence[object]] = [
            ("regularizer", "stage", "settings", "seed", "validation", "test", "key")
        ]
        for entry in self.comparison.entries:
            name = entry.regularizer
            for trial in entry.trials:
                rows.append([name, "trial", trial.settings, trial.seed, trial.validation, None, trial.key])
            for run in entry.finals:
                score = run.correct and float(self._in_the_metric([run]).values.mean())
                rows.append([name, "final", entry.chosen, run.seed, None, score, run.key])
        return rows


def _gain_in_words(helping: Sequence[Standing], rivals: Sequence[Standing]) -> str:
    best, *others = helping
    size = f"{best.gain:.2f} points ({best.low:.2f} to {best.high:.2f})"
    if others:
        words = f"{_listed([each.name for each in helping])} help, {best.name} by {size}"
    else:
        words = f"{best.name} helps, by {size}"
    if tied := [each.name for each in rivals if each is not best and each.name not in best.beats]:
        return f"{words}, but it is not shown to be better than {_listed(tied, 'or')}"
    return words + ", and it is better than every other rival" * (len(rivals) > 1)


def _gain(standing: Standing) -> str:
    return f"{standing.gain:+z.2f} ({standing.low:+z.2f} to {standing.high:+z.2f})"


def _listed(names: Sequence[str], conjunction: str = "and") -> str:
    return f" {conjunction} ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
