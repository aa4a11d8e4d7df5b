import json
import re
import shutil
from pathlib import Path

import pytest
from PIL import Image

from goodnoise.experiments.config.table import table_files
from tests.conftest import ROOT, TINY, rows, run_folders, write
from tests.results import drawn_numbers, planned, watch_figures

PICK = ("test_noise.level=0.3", "noise=none")


def keys(name, *arguments):
    return {run.key for run in planned(name, *arguments).runs()}


@pytest.mark.parametrize("budget", ["budget=paper", "budget=medium", "budget=quick"])
def test_each_run_is_planned_once_and_shared(budget):
    counts = {"table1": 31, "table2": 14, "table3": 4, "table4": 16, "table5": 22, "pi-figure3": 58}
    found = {name: keys(name, budget) for name in counts}
    assert {name: len(runs) for name, runs in found.items()} == counts
    assert len(found["table1"] & found["table2"]) == 2
    assert keys("figure3", budget) == found["table1"]
    assert keys("pi-figure1", budget) < found["pi-figure3"]


@pytest.mark.parametrize(
    ("name", "arguments", "runs"),
    [
        ("table1", ["regularizer.epsilon=0.05"], 6),
        ("table1", ["regularizer.epsilon=0.10,0.3", "regularizer.patch=2x2", "seeds=3"], 9),
        ("table1", ["regularizer=none"], 1),
        ("table2", ["dataset.train_size=9000"], 2),
        ("table2", ["model=nin", "regularizer=patchshuffle"], 2),
        ("table4", ["regularizer.layers=11100"], 4),
        ("table5", ["test_noise=occlusion", "seed=3,4"], 20),
        ("table5", ["recipe.steps=10000", "device=cpu"], 22),
    ],
)
def test_picking_by_a_tables_axes_plans_those_cells_and_their_baselines(name, arguments, runs):
    plan = planned(name, *arguments)
    assert (len(plan.runs()), plan.folder) == (runs, Path("results/paper"))


@pytest.mark.parametrize(
    ("name", "argument", "runs"),
    [
        ("table5", "recipe.steps=5", 22),
        ("table5", "dataset=mnist5k", 22),
        ("table1", "regularizer.epsilon=0.07", 6),
        ("table4", "regularizer=dropblock", 6),
    ],
)
def test_any_other_override_makes_a_custom_table(name, argument, runs):
    plan = planned(name, argument)
    assert (len(plan.runs()), plan.folder.parent) == (runs, Path("results/custom"))
    assert plan.spec.differences == argument


def test_the_papers_numbers_are_in_their_cells():
    def paper(name, *values):
        (cell,) = (cell for cell in planned(name).spec.cells if tuple(cell.axes.values()) == values)
        return cell.paper

    assert paper("table1", "patchshuffle", "0.05", "2x2") == 5.66
    assert paper("table2", "resnet110_modified", "9000", "patchshuffle") == 18.20
    assert paper("table4", "patchshuffle", "6x6", "11000") == 40.80
    assert paper("table5", "salt_pepper", "salt_pepper", "0.7", "none") == 37.34
    assert paper("pi-table2", "breast", "lasso", "test_picked") == 97.99
    assert paper("pi-figure5", "iris", "all_points", "excessive") == 66.67


def test_a_dry_run_needs_no_data_and_writes_nothing(goodnoise):
    out = goodnoise("reproduce", "table5", "dry_run=true", "seeds=100", "jobs=1").out
    assert "30 cells, 2,200 runs (0 done, 2,200 to do)" in out
    assert re.search(r"Estimated time: [\d.]+ (h|days).*\n.*BUDGET=quick", out)
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["tabel5"], "Did you mean table5?"),
        (["table5", "recipe.lr=0.1,0.2"], "not an axis of table5"),
        (["table5", "noise=none", "test_noise=occlusion"], "has no cell with"),
        (["table5", "regularizer.epsilom=0.1"], "regularizer.epsilon"),
        (["figure2"], "_X.bin is missing"),
    ],
)
def test_a_wrong_request_is_refused(goodnoise, arguments, message):
    assert message in goodnoise("reproduce", *arguments, code=1).err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("grids: [{axes: {recipe.lr: [1, 2]}, paper: [1]}]", "2 cells, but paper has 1"),
        ("grids: [{axes: {recipe.lrr: [1, 2]}}]", "Did you mean recipe.lr?"),
        ("grids: [{axes: {seed: [1, 2]}}]", "a YAML file sets seed"),
        ("grid: []", "there is no setting grid"),
        ("grids: [{axes: {recipe.lr: [1]}}]\nbaseline: {recipe.lr: 3}", "no cell has"),
        ("settings: {regularizer: patchshuffle}\ngrids: [{axes: {regularizer.layers: [010]}}]", "quote it"),
    ],
)
def test_a_wrong_table_file_is_refused(goodnoise, text, message):
    write("mine/table/t.yaml", text)
    assert message in goodnoise("reproduce", "t", "--config-dir", "mine", code=1).err


def test_a_table_file_saved_on_windows_reads_the_same(goodnoise):
    text = "title: Füße\r\ngrids:\r\n  - axes: {recipe.lr: [1e-2, 0.1]}\r\n"
    write("mine/table/t.yaml", "").write_bytes(text.encode("utf-8-sig"))
    assert "Füße" in goodnoise("reproduce", "t", "--config-dir", "mine", *TINY).out
    assert [row["recipe.lr"] for row in rows("results/smoke/t.csv")] == ["0.01", "0.1"]


@pytest.mark.parametrize("name", table_files())
def test_every_target_at_the_smoke_budget(goodnoise, monkeypatch, name):
    figures = watch_figures(monkeypatch)
    assert "Smoke budget" in " ".join(goodnoise("reproduce", name, *TINY).out.split())
    folder = Path("results/smoke")
    assert Image.open(folder / f"{name}.png").width > 300
    assert all(
        drawn_numbers(axes) for axes in figures[0].axes if axes.axison and axes.get_label() != "<colorbar>"
    )
    assert any(map(drawn_numbers, figures[0].axes))
    cells = rows(folder / f"{name}.csv")
    assert cells
    if planned(name, *TINY).spec.cells:
        assert list(cells[0])[-6:] == ["mean", "sd", "ci_low", "ci_high", "n", "paper"]
        assert all(cell["mean"] and not cell["paper"] for cell in cells)
        assert r"\toprule" in (folder / f"{name}.tex").read_text(encoding="utf-8")
    assert {row["verdict"] for row in rows(folder / "claims.csv")} == {"not run"}


def test_results_add_up_and_outlive_the_runs(goodnoise):
    goodnoise("reproduce", "table5", *PICK, *TINY)
    cells = rows("results/smoke/table5.csv")
    assert [cell["n"] for cell in cells].count("1") == 2
    assert all(cell["sd"] == cell["ci_low"] == "" for cell in cells)
    assert "±" not in Path("results/smoke/table5.md").read_text(encoding="utf-8")

    shutil.rmtree("runs")
    before = {file: file.read_bytes() for file in Path("results/smoke").glob("[!.]*")}
    goodnoise("report")
    assert before == {file: file.read_bytes() for file in before}
    assert "Counted as done: 2 runs" in goodnoise("reproduce", "table5", *PICK, *TINY, "seeds=2").out
    assert len(run_folders()) == 2
    assert sorted(line["seed"] for line in rows("results/smoke/table5.runs.csv")) == ["0", "0", "1", "1"]


def test_published_lines_do_not_count_for_a_user_and_are_left_alone(goodnoise):
    goodnoise("reproduce", "table5", *PICK, *TINY, "results_dir=results/published", "runs_dir=ours")
    before = {file: file.stat().st_mtime_ns for file in Path("results/published").rglob("*")}
    assert "2 to do" in goodnoise("reproduce", "table5", *PICK, *TINY).out
    goodnoise("report")
    assert before == {file: file.stat().st_mtime_ns for file in before}


def test_a_line_with_an_outdated_key_is_kept_but_fills_no_cell(goodnoise, monkeypatch):
    goodnoise("reproduce", "table5", *PICK, *TINY)
    monkeypatch.setattr("goodnoise.experiments.store.keys.RESULTS_VERSION", 2)
    goodnoise("report")
    assert len(rows("results/smoke/table5.runs.csv")) == 2
    assert not any(cell["mean"] for cell in rows("results/smoke/table5.csv"))


def test_a_custom_table_says_what_differs_and_fills_no_other(goodnoise):
    goodnoise("reproduce", "table5", *PICK, *TINY, "recipe.lr=0.02")
    (page,) = Path("results").rglob("table5.md")
    assert page.parts[1] == "custom"
    assert "Custom result with recipe.lr=0.02" in page.read_text(encoding="utf-8")


def test_figure3_is_the_minima_of_table1(goodnoise):
    plan = planned("table1")
    header = "seed,reading,state,result,validation,key,format\n"
    lines = [f"0,error,finished,{cell.paper + 1},,{cell.fingerprint}-s0,1\n" for cell in plan.spec.cells]
    write("results/paper/table1.runs.csv", header + "".join(lines))
    out = goodnoise("reproduce", "figure3", "table1").out
    cells = rows("results/paper/figure3.csv")
    assert [float(cell["paper"]) for cell in cells] == [
        6.33,
        6.1,
        5.66,
        5.86,
        5.99,
        6.09,
        6.08,
        6.01,
        5.66,
        5.84,
        5.86,
        5.93,
    ]
    assert all(float(cell["mean"]) == pytest.approx(float(cell["paper"]) + 1) for cell in cells)
    assert re.search(r"Min\. +7\.01 \(6\.01\).* 6\.66 \(5\.66\)\n", out)
    assert "optimistic" in out


def test_the_published_results_follow_from_their_lines(goodnoise):
    """As on a fresh clone: no runs and no data."""
    shutil.copytree(ROOT / "results/published", "published")
    goodnoise("report", "results_dir=published")
    texts = [
        file for file in Path("published").rglob("[!.]*.*") if file.suffix in (".csv", ".md", ".tex", ".json")
    ]
    assert texts
    for file in texts:
        assert file.read_bytes() == (ROOT / "results" / file).read_bytes(), file
    for file in Path("published").rglob("*.plan.json"):
        assert json.loads(file.read_bytes())["budget"] != "smoke"
