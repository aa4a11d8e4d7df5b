"""What goes into a paper: PDFs, labels in words, and the mark on the best setting."""

import re
from pathlib import Path

import pytest

from goodnoise.experiments.report.labels import axis_in_words, value_in_words
from tests.conftest import TINY, rows, write
from tests.results import watch_figures


def test_a_sweep_has_pdfs_and_words_and_its_best_row_is_marked(goodnoise, monkeypatch):
    figures, folder = watch_figures(monkeypatch), Path("results/sweeps/s")
    sweep = ("train", "-m", *TINY, "recipe.lr=0.01,0.02", "name=s")
    goodnoise(*sweep)
    assert figures[0].axes[0].get_xlabel() == "Learning rate"
    legend = [text.get_text() for text in figures[-1].axes[1].get_legend().get_texts()]
    assert legend == ["Learning rate: 0.01", "Learning rate: 0.02"]

    curves = (folder / "learning_curves.pdf").read_bytes()
    assert curves.startswith(b"%PDF")
    assert not re.search(b"CreationDate|/Type3", curves)
    with_results(folder / "summary.runs.csv", 7, 3)
    printed = goodnoise(*sweep).out
    assert (folder / "learning_curves.pdf").read_bytes() == curves
    assert (folder / "summary.pdf").exists()
    assert re.findall(r"\*\S+", printed) == ["*3.00"]
    markdown, latex = ((folder / f"summary.{kind}").read_text(encoding="utf-8") for kind in ("md", "tex"))
    assert "| Learning rate | Mean |" in markdown
    assert "| 0.01 | 7.00 | 1 |  | baseline |\n| **0.02** | **3.00** | 1 |" in markdown
    assert "0.01 & 7.00 & 1 &  & baseline \\\\\n\\textbf{0.02} & \\textbf{3.00} & 1 &" in latex


def test_a_missing_bar_is_named(goodnoise, monkeypatch):
    write("mine/table/t.yaml", "grids: [{axes: {regularizer: [none, mixup, cutout]}}]")
    figures = watch_figures(monkeypatch)
    goodnoise("reproduce", "t", "--config-dir", "mine", *TINY, "regularizer=none,cutout")
    (label,) = figures[0].axes[0].texts
    assert (label.get_text(), label.get_position()[0]) == ("not run", 1)


def with_results(file, *results):
    keys = (row["key"] for row in rows(file))
    lines = (f"0,error,finished,{result},,{key},1\n" for result, key in zip(results, keys, strict=True))
    write(file, "seed,reading,state,result,validation,key,format\n" + "".join(lines))


def test_a_page_marks_the_best_of_each_task(goodnoise):
    write("mine/table/t.yaml", "grids: [{axes: {dataset.train_size: [20, 30], recipe.lr: [0.01, 0.02]}}]")
    goodnoise("reproduce", "t", "--config-dir", "mine", *TINY)
    with_results(Path("results/smoke/t.runs.csv"), 7, 3, 8, 9)
    goodnoise("report", "--config-dir", "mine")
    page = Path("results/smoke/index.html").read_text(encoding="utf-8")
    assert sorted(re.findall("<strong>(.*?)</strong>", page)) == ["3.00", "8.00"]
    assert "recipe.lr" not in page


@pytest.mark.parametrize(
    ("axis", "words"),
    [
        ("recipe.weight_decay", "Weight decay"),
        ("regularizer.epsilon", "ε"),
        ("regularizer.cutmix.alpha", "CutMix α"),
        ("test_noise.level", "Test noise level"),
        ("model.my_width", "Model my width"),
    ],
)
def test_any_key_has_words(axis, words):
    assert axis_in_words(axis) == words


def test_a_users_names_stay_as_typed():
    assert value_in_words("regularizer", "patchshuffle+my_own") == "PatchShuffle+my_own"
    assert value_in_words("dataset.path", "mnist") == "mnist"
