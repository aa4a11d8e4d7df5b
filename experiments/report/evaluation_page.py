"""An evaluation's folder: its CSV files, its pictures and its self-contained `index.html`."""

import csv
from pathlib import Path
from typing import NamedTuple

from goodnoise.experiments.config.schema import digest
from goodnoise.experiments.console import console, counted, say
from goodnoise.experiments.files import csv_text, move_aside, write_text
from goodnoise.experiments.report import evaluation_plots as plots
from goodnoise.experiments.report import evaluation_tables as tables
from goodnoise.experiments.report.evaluation_summaries import Evaluation, Setting
from goodnoise.experiments.report.page import embedded
from goodnoise.experiments.report.result import TEMPLATES
from goodnoise.experiments.report.tables import TextTable
from goodnoise.experiments.report.terminal import show_table

_MOST_DRAWN = 16  # settings of a test set; more lines could not be told apart

_OF_A_TEST_SET = {
    "severity": plots.plot_severities,
    "differences": plots.plot_differences,
    "corruptions": plots.plot_corrupted_images,
}
_OF_A_SETTING = {
    "confusion": plots.plot_confusion,
    "reliability": plots.plot_reliability,
    "mistakes": plots.plot_mistakes,
}


class _Section(NamedTuple):
    heading: str
    note: str
    tables: list[TextTable]
    pictures: list[Path]


def keep_other_results(evaluation: Evaluation, folder: Path) -> Path | None:
    """If the folder shows runs or conditions that this evaluation lacks, move it aside. Returns where to."""
    if not (folder / "summary.csv").exists():
        return None
    with (folder / "summary.csv").open(encoding="utf-8", errors="replace", newline="") as file:
        earlier = {tuple(row[:2]) for row in list(csv.reader(file))[1:]}
    keys = [run.record.key for run in evaluation.runs]
    if earlier <= {(key, condition.name) for key in keys for condition in evaluation.conditions}:
        return None
    return move_aside(folder, digest(sorted(earlier)))


def write_evaluation(evaluation: Evaluation, folder: Path) -> None:
    texts = {name: csv_text(rows) for name, rows in tables.csv_files(evaluation).items()}
    for name, text in texts.items():
        write_text(folder / name, text)
    _remove_outdated_pictures(folder, [texts, evaluation.shown, evaluation.metrics[evaluation.shown].unit])
    sections = []
    for number, settings in enumerate(evaluation.test_sets, 1):
        sections.append(_of_test_set(settings, number, evaluation, folder))
        sections += [_of_setting(setting, evaluation, folder) for setting in settings[:_MOST_DRAWN]]
    page = TEMPLATES.get_template("evaluation.html.jinja").render(
        name=folder.name,
        caption=_caption(evaluation),
        left_out=evaluation.left_out,
        sections=sections,
        embedded=embedded,
    )
    write_text(folder / "index.html", page)


def show_evaluation(evaluation: Evaluation) -> None:
    for settings in evaluation.test_sets:
        for table in tables.overview_tables(settings, evaluation):
            show_table(table)
        if evaluation.corruptions and len(settings) == 1:
            show_table(tables.corruptions_table(settings[0], evaluation))
    if caption := _caption(evaluation):
        say()
        console.print(caption)


def _remove_outdated_pictures(folder: Path, shown: object) -> None:
    """Drawing is half of a repeated call's time, so pictures stay while they would come out the same."""
    drawing_code = [
        file.read_text(encoding="utf-8") for file in sorted(Path(__file__).parent.glob("[!.]*.py"))
    ]
    stamp, stamp_file = digest([shown, drawing_code]), folder / ".drawn"
    if stamp_file.exists() and stamp_file.read_bytes() == stamp.encode():
        return
    for kind in (*_OF_A_TEST_SET, *_OF_A_SETTING):
        for outdated in [*folder.glob(f"{kind}-*.png"), *folder.glob(f"{kind}-*.pdf")]:
            outdated.unlink()
    write_text(stamp_file, stamp)


def _is_drawn(picture: Path) -> bool:
    return picture.exists() and picture.with_suffix(".pdf").exists()


def _of_test_set(settings: list[Setting], number: int, evaluation: Evaluation, folder: Path) -> _Section:
    drawn, pictures = settings[:_MOST_DRAWN], []
    has_pairs = any(setting.paired_seeds for setting in drawn)
    for kind, plot in _OF_A_TEST_SET.items():
        if evaluation.corruptions and (has_pairs or kind != "differences"):
            pictures.append(folder / f"{kind}-{number}.png")
            if not _is_drawn(pictures[-1]):
                plot(pictures[-1], drawn, evaluation)
    run = settings[0].first
    note = f"{counted(len(run.labels), 'test image')}."
    if len(drawn) < len(settings):
        note += f" Only the first {_MOST_DRAWN} settings are drawn. The tables and CSV files have them all."
    return _Section(run.experiment.dataset.name, note, tables.overview_tables(settings, evaluation), pictures)


def _of_setting(setting: Setting, evaluation: Evaluation, folder: Path) -> _Section:
    pictures = [folder / f"{kind}-{setting.fingerprint}.png" for kind in _OF_A_SETTING]
    for path, plot in zip(pictures, _OF_A_SETTING.values(), strict=True):
        if not _is_drawn(path):
            plot(path, setting)
    by_severity = [tables.corruptions_table(setting, evaluation)] if evaluation.corruptions else []
    keys = ", ".join(run.record.key for run in setting.runs.values())
    return _Section(setting.label, f"Runs: {keys}.", [*by_severity, tables.classes_table(setting)], pictures)


def _caption(evaluation: Evaluation) -> str:
    settings = evaluation.settings
    sentences = {
        "± gives the 95% interval over seeds, with no correction for the number of comparisons.": any(
            len(setting.runs) > 1 for setting in settings
        ),
        "A difference pairs the runs of the seeds that both settings have.": any(
            setting.baseline for setting in settings
        ),
        "The means are over the 13 packaged corruptions at 5 severities; snow and frost are left out. "
        f"{plots.REGENERATED}": evaluation.corruptions,
        "Runs of budget=smoke are tested on generated data, which shows only that the pipeline works.": any(
            setting.first.experiment.dataset.generated for setting in settings
        ),
    }
    return " ".join(sentence for sentence, applies in sentences.items() if applies)
