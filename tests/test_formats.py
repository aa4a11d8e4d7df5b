"""Stored results open in every later release. Never regenerate `tests/formats/1`; add a folder beside it."""

import csv
import io
import re
import shutil
from pathlib import Path

import pytest
import torch

from goodnoise.experiments import load_run
from goodnoise.experiments.files import csv_text
from goodnoise.experiments.report import escaping
from tests.conftest import ROOT, TINY, rows, run_folders, write

LINES = Path("results/sweeps/sample/summary.runs.csv")
SUMMARY = Path("results/sweeps/sample/summary.csv")
SAMPLE = (*TINY, "dataset=cifar10", "model.depth=8", "model.widths=[2,2,2]", "regularizer=patchshuffle")


@pytest.fixture
def stored():
    """A sweep of two bitmasks, of which the first has its run's folder."""
    shutil.copytree(ROOT / "tests/formats/1", ".", dirs_exist_ok=True)
    # Its two results are equal. That release called the first the best.
    notes = ["baseline; tied for best on test, so optimistic", "tied for best on test, so optimistic"]
    expected = [row | {"note": note} for row, note in zip(rows(SUMMARY), notes, strict=True)]
    SUMMARY.unlink()
    return expected


def test_format_1_opens(goodnoise, stored):
    goodnoise("report")
    assert rows(SUMMARY) == stored
    assert "finished" in goodnoise("runs", "model.depth=8").out
    assert "1 done" in goodnoise("train", *SAMPLE, "regularizer.layers=0100").out
    assert load_run(run_folders()[0])(torch.zeros(1, 3, 32, 32)).shape == (1, 10)


def through_a_spreadsheet(text, **dialect):
    """It drops leading zeros, and reads whatever looks like a number as one."""
    table = [[re.sub(r"^0+(?=\d+$)", "", value) for value in row] for row in csv.reader(io.StringIO(text))]
    csv.writer(output := io.StringIO(), **dialect).writerows(table)
    return output.getvalue()


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: through_a_spreadsheet(text).encode("utf-8-sig"),
        lambda text: through_a_spreadsheet(text, quoting=csv.QUOTE_ALL, lineterminator="\r").encode(),
        lambda text: (text.replace("\n", ",,\n") + ",,,\n\n").encode(),
        lambda text: (text + text).encode(),
        lambda text: text.rstrip().encode(),
    ],
)
def test_lines_saved_again_read_the_same(goodnoise, stored, saved):
    LINES.write_bytes(saved(LINES.read_text()))
    goodnoise("report")
    assert rows(SUMMARY) == stored


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (lambda text: through_a_spreadsheet(text, delimiter=";").encode(), "not separated by commas"),
        (lambda text: text.encode("utf-16"), "not UTF-8"),
        (lambda text: text[:-60].encode(), "line 3, is damaged"),
        (lambda text: text.partition("\n")[2].encode(), "header"),
        (lambda text: re.sub(r"finished,\d+", 'finished,"9,5"', text).encode(), "'9,5' as its result"),
        (lambda text: (text + "Total" + "," * text.split()[0].count(",") + "2").encode(), "has no key"),
        (lambda text: text.replace(",1\n", ",2\n").encode(), "has format 2"),
    ],
)
def test_lines_that_cannot_be_read_are_named_and_left_alone(goodnoise, stored, saved, message):
    LINES.write_bytes(content := saved(LINES.read_text()))
    error = goodnoise("report", code=1).err
    assert message in error
    assert str(LINES) in error
    assert LINES.read_bytes() == content


def test_a_users_column_survives_new_lines(goodnoise, stored):
    header, *lines = LINES.read_text().splitlines()
    write(LINES, "\n".join([f"{header},remark", *(f"{line},checked" for line in lines)]))
    goodnoise("train", "-m", *SAMPLE, "regularizer.layers=0100,0001", "seed=1", "name=sample")
    assert [line["remark"] for line in rows(LINES)] == ["checked", "checked", "", ""]


@pytest.mark.parametrize(("pattern", "command"), [("record.json", "runs"), ("*.plan.json", "report")])
def test_a_newer_format_is_refused_by_name(goodnoise, stored, pattern, command):
    (file,) = Path().rglob(pattern)
    write(file, file.read_text().replace('"format": 1', '"format": 99'))
    assert f"{file} has format 99" in goodnoise(command, code=1).err


def test_users_text_stays_text(goodnoise):
    odd = r"<script>x</script> | *b* [l](u) $\\input{f}$ 50% & _i_"
    axis = """{dataset.url: ["=1+1", "@x", "<b>"]}"""
    write("mine/table/odd.yaml", f'title: "{odd}"\ncaption: "{odd}"\ngrids: [{{axes: {axis}}}]')
    goodnoise("reproduce", "odd", "--config-dir", "mine", *TINY)

    def text(name):
        return Path("results/smoke", name).read_text(encoding="utf-8")

    assert [row["dataset.url"] for row in rows("results/smoke/odd.csv")] == ["'=1+1", "'@x", "<b>"]
    assert rows("results/smoke/odd.runs.csv")[0]["dataset.url"] == "'=1+1"
    assert not re.search("<script|<b>", text("index.html"))
    assert r"\<script\>x\</script\> \| \*b\* \[l\](u) \$\\input{f}\$ 50% \& \_i\_" in text("README.md")
    assert r"\$\textbackslash{}input\{f\}\$ 50\% \& \_i\_" in text("odd.tex")


def test_escaping_keeps_plain_text_plain():
    assert csv_text([[-1.5, "-2e-3", "-x", None]]) == "-1.5,-2e-3,'-x,\n"
    assert escaping.markdown("salt_pepper\nat 0.1") == "salt_pepper at 0.1"
    assert escaping.latex("café ε 猫") == r"café $\epsilon$ {[}U+732B{]}"
