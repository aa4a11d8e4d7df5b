"""A table's forms, and choosing runs by claim and by time."""

import re
import time
from pathlib import Path

import pytest

from tests.conftest import TINY, rows, run_folders, same_runs, write
from tests.results import add_rows, claim, drawn_numbers, planned, watch_figures

BEST_SETTING = {"regularizer": "patchshuffle", "regularizer.patch": "4x4", "regularizer.layers": "11111"}
MINE = ("--config-dir", "mine", *TINY)
TABLE = """
baseline: {regularizer: none}
grids: [{axes: {regularizer: [none, patchshuffle, dropblock]}}]
claims:
  - {id: dear, seeds: 4, says: Dear., higher: &no {regularizer: none}, lower: {regularizer: [patchshuffle,
      dropblock]}}
  - {id: cheap, seeds: 3, says: Cheap., higher: *no, lower: {regularizer: patchshuffle}}
variants:
  slow: {settings: {recipe.lr: 0.001}, smoke: {settings: {recipe.steps: 2}}}
"""


def to_do(goodnoise, *arguments):
    return int(re.search(r"(\d+) to do\)", goodnoise("reproduce", *arguments, "dry_run=true").out)[1])


def test_a_variant_comes_after_the_budget_and_has_the_keys_of_its_overrides():
    def keys(*arguments, **variant):
        return {run.key for run in planned("table4", "budget=quick", *arguments, **variant).runs()}

    assert keys(variant="low_rate") == keys("recipe.lr=0.01")
    assert keys(variant="augmented") == keys("recipe.pad=12", "recipe.flip=true")
    assert (
        len(set().union(*(keys(variant=name) for name in ("default", "low_rate", "decay", "flatten")))) == 64
    )


def test_medium_keeps_the_papers_data_and_a_table_without_that_form_keeps_all():
    def summary(each):
        experiment = each.experiment
        recipe, depth = experiment.recipe, experiment.model.arguments.get("depth")
        return depth, recipe.steps, recipe.batch_size, experiment.dataset.train_size

    assert {summary(each) for each in planned("table1", "budget=medium").planned} == {(20, 16000, 128, None)}
    assert {(None, 30000, 128, 50000), (20, 16000, 128, 9000)} < {
        summary(each) for each in planned("table2", "budget=medium").planned
    }
    assert planned("table5", "budget=medium").spec.cells == planned("table5").spec.cells


@pytest.mark.parametrize(
    ("arguments", "runs"),
    [
        (["table1", "claim=headline"], 10),
        (["table2", "claim=scarce"], 10),
        (["table2", "claim=scarce", "seed=0"], 2),
        (["table4", "claim=layers"], 36),
        (["table4", "claim=headline", "variant=all"], 30),
        (["table4", "claim=headline,best_baseline", "variant=low_rate"], 15),
        (["table4", "variant=default,flatten"], 32),
    ],
)
def test_a_claim_plans_only_its_cells_and_seeds(goodnoise, arguments, runs):
    assert to_do(goodnoise, *arguments, *TINY) == runs


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["table4", "variant=flaten"], "no variant=flaten in table4. Did you mean flatten?"),
        (["pi-table3", "table4", "variant=flatten"], "no variant=flatten in pi-table3"),
        (["all", "variant=flaten"], "no variant=flaten"),
        (["table2", "claim=scarse"], "Did you mean scarce?"),
        (["figure1", "claim=all"], "It has no claim at all"),
        (["table2", "claim=scarce", "seeds=6"], "seeds 0 to 4 alone"),
        (["table2", "claim=scarce", "dataset.train_size=15000"], "no cell to train"),
        (["table4", "variant=low_rate", "recipe.lr=0.05"], "low_rate sets recipe.lr itself"),
        (["table4", "variant=low_rate", "recipe=constant"], "changes no run"),
        *((["table5", f"max_time={text}"], "90s, 25m") for text in ("25", "0m", "-5m", "5 parsecs", "1:30")),
    ],
)
def test_a_wrong_variant_claim_or_time_is_refused_before_anything_trains(goodnoise, arguments, message):
    error = goodnoise("reproduce", *arguments, code=1).err
    assert message in error
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("id: dear", "id: cheap", "an id of its own"),
        ("seeds: 4", "seeds: 2", "claims.0.seeds=2"),
        ("slow:", "all:", "cannot be called all"),
        ("slow:", "a/b:", "a/b"),
        ("slow: {", "slow: {planned_seeds: {chep: 5}, ", "chep, which is the id of no claim"),
        ("slow: {settings", "slow: {setings", "there is no setting setings"),
        ("[patchshuffle,\n", "[patchshufle,\n", "regularizer=patchshufle selects no cell"),
        ("[patchshuffle,\n", "[none,\n", "both higher and lower"),
        ("{axes: {", "{axes: {measure: [error, accuracy], ", "mixes the metrics accuracy and error"),
        ("recipe.lr: 0.001", "measure: accuracy", "mixes the metrics"),
        ("recipe.lr: 0.001", "regularizer: none", "which is an axis"),
        ("says: Dear.", "says: Dear., best_higher_of: [fast]", "fast, which is no variant"),
    ],
)
def test_a_wrong_form_or_claim_in_a_file_is_refused(goodnoise, old, new, message):
    write("mine/table/t.yaml", TABLE.replace(old, new))
    assert message in goodnoise("reproduce", "t", "variant=all", *MINE, code=1).err


def test_the_report_shows_all_readings_together(goodnoise, monkeypatch):
    errors = {"default": (44, 45), "low_rate": (51, 34), "decay": (40, 36), "flatten": (55, 38)}
    for variant, (baseline, shuffled) in errors.items():

        def result(axes, seed, baseline=baseline, shuffled=shuffled):
            return (
                baseline
                if axes == {"regularizer": "none"}
                else shuffled + (seed - 1) / 5
                if axes == BEST_SETTING
                else None
            )

        add_rows(planned("table4", variant=variant), result, range(3))
    figures = watch_figures(monkeypatch)
    goodnoise("report")

    verdicts = [claim("table4 headline", variant)["verdict"] for variant in [*errors, "augmented"]]
    assert verdicts == ["reversed", "holds", "smaller", "holds", "not run"]
    assert [float(claim("table4 best_baseline", variant)["effect"]) for variant in errors] == [-5, 6, 4, 2]
    low_rate = claim("table4 headline", "low_rate")
    assert [low_rate[key] for key in ("seeds_planned", "baseline", "paper_baseline")] == ["3", "51", "50.42"]
    page = Path("results/paper/README.md").read_text(encoding="utf-8")
    assert "depends on the reading: holds under 2 of 5 readings" in page
    assert "| low_rate | holds | +17.00 ± 0.50 | 51.00 | +0.58 | 3 |" in page
    effects = [line.get_xdata()[0] for line in figures[-1].axes[0].lines if line.get_marker() == "o"]
    assert effects == pytest.approx([-1, 17, 4, 17])
    assert "(6 done, 0 to do)" in goodnoise("reproduce", "table4", "claim=headline", "variant=decay").out


def test_a_users_variants_are_kept_apart_and_redrawn_without_their_file(goodnoise):
    write("mine/table/t.yaml", TABLE)
    goodnoise("reproduce", "t", "variant=slow", "claim=cheap", *MINE)
    assert [row["n"] for row in rows("results/smoke/t.slow.csv")] == ["3", "3", "0"]
    assert all("recipe.steps=2" in line["settings"] for line in rows("results/smoke/t.slow.runs.csv"))
    assert not Path("results/smoke/t.csv").exists()
    before = Path("results/smoke/claims.csv").read_bytes()
    goodnoise("report")
    assert Path("results/smoke/claims.csv").read_bytes() == before
    assert claim("t cheap", "default", "results/smoke")["verdict"] == "not run"


def test_a_users_claim_without_a_count_takes_the_commands(goodnoise):
    write("mine/table/t.yaml", re.sub(r"seeds: \d, ", "", TABLE))
    add_rows(
        planned("t", config_dir="mine"),
        lambda axes, seed: 9 + seed**2 * (axes["regularizer"] == "none"),
        range(5),
    )
    goodnoise("reproduce", "t", "--config-dir", "mine", "seeds=3")
    for arguments in [(), ("--config-dir", "mine")]:
        goodnoise("report", *arguments)
        found = claim("t cheap")
        assert (found["n"], found["planned_beforehand"], found["effect"]) == ("3", "no", "1.66667")


def test_an_edit_reaches_the_variants_that_a_command_does_not_name(goodnoise):
    def result(axes, seed):
        return 9 + seed**2 * (axes["regularizer"] == "none")

    def after(old, new):
        write("mine/table/t.yaml", TABLE.replace(old, new))
        add_rows(planned("t", config_dir="mine"), result, range(5))
        goodnoise("reproduce", "t", "--config-dir", "mine", "claim=cheap")
        return [claim("t cheap", "slow")[key] for key in ("effect", "n", "planned_beforehand")]

    write("mine/table/t.yaml", TABLE)
    write("mine/table/broken.yaml", "grids: nonsense")
    add_rows(planned("t", config_dir="mine", variant="slow"), result, range(5))
    goodnoise("reproduce", "t", "--config-dir", "mine", "variant=slow")
    assert after("higher: *no, lower", "lower: *no, higher") == ["-1.66667", "3", "yes"]
    assert after("seeds: 3", "seeds: 4") == after("seeds: 3", "seeds: 4") == ["3.5", "4", "no"]
    assert after("recipe.lr: 0.001", "recipe.lr: 0.002")[:2] == ["", "0"]


def test_with_a_time_limit_the_cheapest_open_claim_comes_first(goodnoise):
    write("mine/table/t.yaml", TABLE)
    out = goodnoise("reproduce", "t", "claim=all", "max_time=1h", *MINE).out
    assert re.findall(r"t, claim (\w+): .*\((.*)\)", out) == [
        ("cheap", "0 done, 6 to do"),
        ("dear", "6 done, 6 to do"),
    ]
    out = goodnoise("reproduce", "t", "claim=cheap", "variant=all", "max_time=1h", "dry_run=true", *MINE).out
    assert re.findall(r"t, claim (.*?):", out) == ["cheap under slow", "cheap"]


def test_all_with_a_time_limit_finishes_claims_before_other_cells(goodnoise, monkeypatch):
    files = {"t": write("mine/table/t.yaml", TABLE.replace("[none, patch", "[spatial_dropout, none, patch"))}
    monkeypatch.setattr("goodnoise.experiments.commands.reproduce.table_files", lambda _: files)
    out = goodnoise("reproduce", "all", "max_time=1h", *MINE).out
    assert re.findall(r"^(t\b.*): \d cells.*(\d) to do", out, re.M) == [
        ("t, claim cheap", "6"),
        ("t, claim dear", "6"),
        ("t", "1"),
    ]


def test_max_time_saves_and_stops_and_the_same_command_goes_on(goodnoise, monkeypatch):
    sweep = ("train", "-m", *TINY, "seeds=2", "recipe.steps=400", "name=s")
    goodnoise(*sweep, "runs_dir=unbroken", "results_dir=unbroken")
    start = time.monotonic()
    assert "Stopped for max_time" in goodnoise(*sweep, "recipe.steps=9999999", "name=t", "max_time=16s").out
    assert time.monotonic() - start < 16
    assert len(list(Path("runs").glob("*/checkpoint.pt"))) == 1
    assert Path("results/sweeps/t/summary.csv").exists()

    for seconds in range(2, 60):
        if "Stopped" not in goodnoise(*sweep, f"max_time={seconds}s").out:
            break
    assert len(run_folders()) == 2
    assert same_runs("unbroken", "runs")


def test_a_plot_leaves_out_the_papers_numbers_for_other_sizes(goodnoise, monkeypatch):
    figures = watch_figures(monkeypatch)
    for budget in ("medium", "quick"):
        add_rows(planned("table2", f"budget={budget}"), lambda *_: 50, [0])
        goodnoise("reproduce", "table2", f"budget={budget}")
    medium, quick = (set(drawn_numbers(figure.axes[1])) for figure in figures)
    assert 22.12 in medium
    assert quick == {50}


def test_a_variant_is_no_reading_of_a_claim_whose_runs_it_leaves_alone(goodnoise):
    table = TABLE.replace("  slow:", "  blocks: {settings: {regularizer.layer.block_size: 5}}\n  slow:")
    write("mine/table/mine.yaml", table)
    for variant in ("default", "blocks"):
        plan = planned("mine", variant=variant, config_dir="mine")
        add_rows(plan, lambda axes, seed: 9 + seed if axes["regularizer"] == "none" else 1, range(4))
    goodnoise("report", "--config-dir", "mine")
    readings = {
        (row["id"], row["variant"]) for row in rows("results/paper/claims.csv") if row["table"] == "mine"
    }
    assert {("dear", "blocks"), ("cheap", "default")} < readings
    assert ("cheap", "blocks") not in readings
