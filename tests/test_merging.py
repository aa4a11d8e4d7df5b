"""Results from several machines and commands add up, and none is lost or taken for another."""

import csv
import shutil
import subprocess
from pathlib import Path

import pytest

from goodnoise.experiments.config import versions
from tests.conftest import ROOT, TINY, rows, write

PICK = ("reproduce", "table5", *TINY, "test_noise.level=0.3", "noise=none")
LINES, TABLE = Path("results/smoke/table5.runs.csv"), Path("results/smoke/table5.csv")


def save(file, lines, columns=None, mode="w"):
    with Path(file).open(mode, encoding="utf-8", newline="") as text:
        writer = csv.DictWriter(text, columns or list(lines[0]))
        writer.writeheader()
        writer.writerows(lines)


def filled(table=TABLE, column="n"):
    return [row[column] for row in rows(table) if row["n"] != "0"]


def test_a_changed_copy_of_a_line_is_refused_by_its_key(goodnoise):
    goodnoise(*PICK)
    line = rows(LINES)[0]
    save(LINES, [line | {"result": "1.5"}], mode="a")
    assert line["key"] in goodnoise("report", code=1).err


@pytest.mark.parametrize("order", [1, -1])
def test_repeats_on_two_machines_count_once_as_their_mean(goodnoise, order):
    goodnoise(*PICK)
    line = rows(LINES)[0]
    save(LINES, [line | {"result": "10"}, line | {"result": "13", "hardware": "other"}][::order] * 2)
    assert line["key"] in goodnoise("report").out + TABLE.with_suffix(".md").read_text(encoding="utf-8")
    assert (filled(column="mean")[0], filled()[0]) == ("11.5", "1")


@pytest.mark.parametrize(
    "name", ["table5.runs.csv", "table5.runs (1).csv", "laptop.runs.csv", "table5.laptop.runs.csv"]
)
def test_another_machines_lines_merge_in_any_order_of_columns(goodnoise, name):
    goodnoise(*PICK)
    goodnoise(*PICK, "seed=1", "runs_dir=other/runs", "results_dir=other")
    theirs = rows("other/smoke/table5.runs.csv")
    save(LINES.with_name(name), theirs, list(theirs[0])[::-1], "a")
    goodnoise("report")
    assert filled() == ["2", "2"]


def test_conflict_markers_are_named(goodnoise):
    goodnoise(*PICK)
    header, first, second = LINES.read_text().splitlines()
    write(LINES, "\n".join([header, "<<<<<<< HEAD", first, "=======", second, ">>>>>>> theirs"]))
    assert "line 2, has git's conflict marker" in goodnoise("report", code=1).err


@pytest.mark.parametrize("command", [PICK, ("train", "-m", *TINY, "recipe.lr=0.01,0.02", "name=s")])
@pytest.mark.parametrize("drawn_files_too", [False, True])
def test_two_peoples_runs_merge_in_git(goodnoise, command, drawn_files_too):
    def git(*arguments):
        person = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        subprocess.run(["git", *person, *arguments], check=True, capture_output=True)

    def add_seed(seed):
        goodnoise(*command, f"seed={seed}", f"runs_dir=runs{seed}")
        kept = ["*.runs.csv", "*.seeds.csv", "*.plan.json", ".gitattributes"]
        git(
            "add",
            *(
                file
                for pattern in (["results"] if drawn_files_too else kept)
                for file in Path().rglob(pattern)
            ),
        )
        git("commit", "-m", f"Add seed {seed}")

    git("init", "-b", "ours")
    add_seed(0)
    git("branch", "theirs")
    add_seed(1)
    git("switch", "theirs")
    add_seed(2)
    git("merge", *["-X", "ours"] * drawn_files_too, "ours")
    goodnoise("report")
    assert filled(TABLE if command == PICK else "results/sweeps/s/summary.csv") == (
        ["3"] * 2 if command == PICK else ["2"] * 2
    )


def test_a_name_that_is_used_again_loses_nothing(goodnoise):
    goodnoise("train", "-m", *TINY, "recipe.lr=0.01,0.02", "name=x")
    first = Path("results/sweeps/x/summary.csv").read_bytes()
    assert "kept in" not in goodnoise("train", "-m", *TINY, "recipe.lr=0.01,0.02", "name=x").out
    assert (
        "kept in results/sweeps/x-" in goodnoise("train", "-m", *TINY, "recipe.momentum=0,0.5", "name=x").out
    )
    goodnoise("report")
    (kept,) = Path("results/sweeps").glob("x-*/summary.csv")
    assert kept.read_bytes() == first
    assert "recipe.momentum" in rows("results/sweeps/x/summary.csv")[0]


def test_results_of_a_tables_earlier_form_stay_whole(goodnoise):
    """The release before Table 4 had its present quick form wrote these files."""
    shutil.copytree(ROOT / "tests/formats/1-tables", "results")
    expected = rows("results/quick/table4.csv")
    goodnoise("report")
    (kept,) = Path("results/custom").glob("quick-table4-*/table4.csv")
    assert rows(kept) == expected
    assert not filled("results/quick/table4.csv")
    assert len(rows("results/quick/table4.runs.csv")) == 48


def test_a_released_plan_drops_only_the_cells_of_a_faulty_network(goodnoise):
    shutil.copytree(ROOT / "tests/formats/1-tables", "results")
    table = Path("results/custom/table3-svhn-sample/table3.csv")
    expected = [row for row in rows(table) if row["model"] != "plain_svhn" and row["mean"]]
    assert "196aea4ff428-s0, e5d4b3b41f9c-s0" in goodnoise("report").out
    assert [row for row in rows(table) if row["mean"]] == expected
    assert len(rows(table.with_suffix(".runs.csv"))) == 3


def test_a_command_names_the_runs_that_a_fix_has_outdated(goodnoise, monkeypatch):
    goodnoise(*PICK)
    old = [line["key"] for line in rows(LINES)]
    monkeypatch.setitem(versions.VERSIONS, "LeNet", 2)
    assert old[0] in goodnoise("train", *TINY, "dry_run=true").out
    goodnoise("reproduce", "pi-table3", *TINY)  # the page must not go on showing them
    assert not filled()
    out = goodnoise(*PICK).out
    assert "2 to do" in out
    assert all(key in out for key in old)
