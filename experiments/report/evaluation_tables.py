"""An evaluation as tables to read, and as CSV files."""

from collections.abc import Iterator, Sequence

from goodnoise.experiments.config.experiment import Metric
from goodnoise.experiments.evaluation.conditions import CLEAN
from goodnoise.experiments.evaluation.evaluated import EvaluatedRun
from goodnoise.experiments.report.evaluation_summaries import Evaluation, Setting, in_words
from goodnoise.experiments.report.statistics import Estimate
from goodnoise.experiments.report.tables import TextTable, interval
from goodnoise.regularizers.corruptions import SEVERITIES

Rows = Iterator[Sequence[object]]


def overview_tables(settings: Sequence[Setting], evaluation: Evaluation) -> list[TextTable]:
    """Of the settings of one test set."""
    metrics, shown, means = evaluation.metrics, evaluation.shown, evaluation.means
    metric, scores = metrics[shown], [CLEAN.name, *means]
    clean = TextTable(
        f"Clean test images of {settings[0].first.experiment.dataset.name}",
        ["Settings", "Seeds", *(each.unit for each in metrics.values())],
        [
            [
                setting.label,
                str(len(setting.runs)),
                *(_text(setting.result(CLEAN.name, name), metrics[name]) for name in metrics),
            ]
            for setting in settings
        ],
        stub=1,
    )
    corrupted = TextTable(
        f"Under the regenerated corruptions: {metric.unit}",
        ["Settings", *map(in_words, means)],
        [
            [setting.label, *(_text(setting.result(score, shown), metric) for score in means)]
            for setting in settings
            if means
        ],
        stub=1,
    )
    differences = TextTable(
        f"Paired differences: {metric.unit}",
        ["Settings", "Minus", "Shared seeds", *map(in_words, scores)],
        [
            [
                setting.label,
                setting.baseline.label,
                str(len(setting.paired_seeds)),
                *(_text(setting.difference(score, shown), metric, "+") for score in scores),
            ]
            for setting in settings
            if setting.baseline
        ],
        stub=2,
    )
    return [table for table in (clean, corrupted, differences) if table.rows]


def corruptions_table(setting: Setting, evaluation: Evaluation) -> TextTable:
    shown, metric = evaluation.shown, evaluation.metrics[evaluation.shown]
    header = ["Regenerated corruption", *map(str, SEVERITIES), "All five"]
    rows = []
    for score in [*evaluation.corruptions, *evaluation.means]:
        results = (setting.result(score, shown, severity) for severity in (*SEVERITIES, None))
        rows.append([in_words(score), *(_text(result, metric) for result in results)])
        if setting.baseline:
            rows[-1].append(_text(setting.difference(score, shown), metric, "+"))
    return TextTable(
        f"By severity: {metric.unit}", header + ["Minus the baseline"] * bool(setting.baseline), rows, 1
    )


def classes_table(setting: Setting) -> TextTable:
    rows = []
    for label, (name, counts) in enumerate(zip(setting.first.record.classes, setting.confusion, strict=True)):
        images, mistakes = int(counts.sum()), counts.clone()
        mistakes[label] = 0
        error = f"{100 * int(mistakes.sum()) / images:.2f}" if images else ""
        taken_for = setting.first.record.classes[mistakes.argmax()] if mistakes.any() else ""
        rows.append([name, taken_for, str(images // len(setting.runs)), error])
    return TextTable("Errors by class", ["Class", "Most often taken for", "Images", "Error (%)"], rows, 2)


def csv_files(evaluation: Evaluation) -> dict[str, Rows]:
    runs = evaluation.runs
    return {
        "summary.csv": _summary(runs),
        "predictions.csv": _predictions(runs),
        "classes.csv": _classes(runs),
        "confusion.csv": _confusion(runs),
        "means.csv": _means(evaluation),
    }


def _text(value: Estimate, metric: Metric, sign: str = "") -> str:
    return interval(value, 2 if "%" in metric.unit else 4, sign)


def _summary(runs: Sequence[EvaluatedRun]) -> Rows:
    yield "key", "condition", "severity", "metric", "value"
    for run in runs:
        for (condition, severity, metric), value in run.values.items():
            yield run.record.key, condition, severity, metric, f"{value:.10g}"


def _predictions(runs: Sequence[EvaluatedRun]) -> Rows:
    yield "key", "image", "label", "predicted", "confidence"
    for run in runs:
        classes, columns = run.record.classes, (run.labels, run.predicted, run.confidence)
        for image, label, predicted, confidence in zip(
            run.image_names, *(column.tolist() for column in columns), strict=True
        ):
            yield run.record.key, image, classes[label], classes[predicted], confidence


def _classes(runs: Sequence[EvaluatedRun]) -> Rows:
    yield "key", "class", "images", "mistakes", "error"
    for run in runs:
        counts = run.confusion
        for name, images, right in zip(
            run.record.classes, counts.sum(1).tolist(), counts.diag().tolist(), strict=True
        ):
            yield run.record.key, name, images, images - right, 100 * (1 - right / images) if images else None


def _confusion(runs: Sequence[EvaluatedRun]) -> Rows:
    yield "key", "label", "predicted", "images"
    for run in runs:
        classes, counts = run.record.classes, run.confusion
        for label, predicted in counts.nonzero().tolist():
            yield run.record.key, classes[label], classes[predicted], int(counts[label, predicted])


def _means(evaluation: Evaluation) -> Rows:
    yield (
        *("fingerprint", "settings", "condition", "metric", "mean", "sd", "ci_low", "ci_high", "n"),
        *("baseline", "difference", "difference_low", "difference_high", "pairs"),
    )
    for setting in evaluation.settings:
        baseline = setting.baseline and setting.baseline.label
        for score in [CLEAN.name, *evaluation.corruptions, *evaluation.means]:
            for metric in evaluation.metrics:
                mean, _, low, high, pairs = setting.difference(score, metric)
                names = (setting.fingerprint, setting.label, score, metric)
                yield *names, *setting.result(score, metric), baseline, mean, low, high, pairs
