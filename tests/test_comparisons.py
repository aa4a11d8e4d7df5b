"""A summary compares like with like, and its commands repeat it."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from goodnoise.experiments.config.command_line import typed
from tests.conftest import TINY, rows, run_folders, write
from tests.results import HEADER, add_rows, claim, planned, watch_figures
from tests.test_folder import fill

SUMMARY, LINES = (Path(f"results/sweeps/s/summary.{kind}") for kind in ("csv", "runs.csv"))
HERE = TINY[1:]


def sweep_with(goodnoise, arguments, results, validations=None):
    """A sweep's summary, had its runs given these results."""
    goodnoise("train", "-m", *TINY, *arguments, "name=s")
    lines = zip(rows(LINES), results, validations or [""] * len(results), strict=True)
    text = "".join(f"{x['seed']},{x['reading']},finished,{r},{v},{x['key']},1\n" for x, r, v in lines)
    write(LINES, HEADER + text)
    goodnoise("report")
    return rows(SUMMARY)


def test_claims_and_the_papers_numbers_keep_their_own_metric(goodnoise):
    plan = planned("table5", "measure=accuracy", "name=x")
    add_rows(
        planned("table5"), lambda axes, seed: 20 + seed if axes["regularizer"] == "none" else 5, range(5)
    )
    shown = plan.spec.model_copy(update={"claimed": []})
    add_rows(
        type(plan)(shown, plan.folder, [], [], []),
        lambda axes, _: 80 if axes["regularizer"] == "none" else 95,
        range(5),
    )
    goodnoise("reproduce", "table5", "measure=accuracy", "name=x")
    found = claim("table5 clean", folder="results/custom/x")
    assert (found["verdict"], found["effect"], found["paper"]) == ("holds", "17", "14.712")
    assert {(row["mean"], row["paper"]) for row in rows("results/custom/x/table5.csv")} == {
        ("80", ""),
        ("95", ""),
    }


def test_another_measure_also_measures_what_the_claims_need(goodnoise):
    goodnoise("reproduce", "pi-figure1", "measure=error", "name=x", *TINY)
    assert {line["reading"] for line in rows("results/custom/x/pi-figure1.runs.csv")} > {
        "error",
        "entropy_busy_tenth",
    }


def test_a_setting_that_changes_no_key_still_acts():
    plan = planned("table4", "model.compile_after=7")
    assert {run.experiments[0].model.compile_after for run in plan.runs()} == {7}
    assert plan.spec == planned("table4").spec


@pytest.mark.parametrize(
    "task",
    [
        ["test_noise=salt_pepper", "test_noise.level=0.1,0.5"],
        ["dataset.train_size=100,200"],
        ["dataset=mnist,cifar10", "model=lenet"],
    ],
)
def test_differences_and_the_best_stay_within_a_task(goodnoise, task):
    summary = sweep_with(goodnoise, ["recipe.lr=0.01,0.02", *task], [10, 50, 12, 42])
    assert [row["difference"] for row in summary] == ["", "", "2", "-8"]
    assert ["best" in row["note"] for row in summary] == [True, False, False, True]


def test_two_metrics_are_never_subtracted(goodnoise):
    summary = sweep_with(
        goodnoise, ["dataset=breast", "study.m=2", "measure=clean,cv_picked,m_cv_picked"], [90, 91, 2]
    )
    assert [row["difference"] for row in summary] == ["", "1", ""]


def test_a_tie_is_said(goodnoise):
    arguments = ["recipe.lr=0.01,0.02,0.03", "dataset.validation=0.2"]
    summary = sweep_with(goodnoise, arguments, [5, 4, 3], [33.33333, 33.33333, 66.66667])
    assert [row["note"] for row in summary] == [
        "baseline; tied for best on validation",
        "tied for best on validation",
        "",
    ]


def test_a_sweep_shows_the_seeds_that_were_asked_for(goodnoise):
    def seed_counts():
        return [row["n"] for row in rows(SUMMARY)]

    goodnoise("train", "-m", *TINY, "seeds=4")
    sweep = ("train", "-m", *TINY, "recipe.lr=0.01,0.02", "name=s")
    for command, counts in [
        ("seeds=2", "22"),
        (None, "22"),
        ("seeds=3", "33"),
        ("seed=1", "11"),
        (None, "11"),
    ]:
        goodnoise(*sweep, command) if command else goodnoise("report")
        assert seed_counts() == list(counts)
    goodnoise(*sweep, "seed=7", "results_dir=other machine")
    goodnoise("report")
    assert seed_counts() == ["2", "2"]


def test_the_curves_caption_counts_the_seeds_that_it_draws(goodnoise, monkeypatch):
    goodnoise("train", "-m", *TINY, "seeds=3")
    shutil.rmtree("runs")
    figures = watch_figures(monkeypatch)
    goodnoise("train", "-m", *TINY, "seeds=4")
    summary, curves = (" ".join(figure.get_supxlabel().split()) for figure in figures)
    assert "; 4 seeds." in summary
    assert "; 1 seed." in curves


def test_each_kind_of_test_noise_has_a_panel(goodnoise, monkeypatch):
    figures = watch_figures(monkeypatch)
    noises = ("test_noise=salt_pepper,gaussian", "test_noise.level=0.1,0.2", "test_noise.sd=0.3,0.4")
    goodnoise("train", "-m", *TINY, *noises)
    assert [(axes.get_title(), axes.get_xlabel()) for axes in figures[0].axes] == [
        ("Test noise: salt and pepper", "Test noise level"),
        ("Test noise: Gaussian", "Test noise sd"),
    ]


def test_a_log_scale_over_less_than_a_decade_has_plain_numbers(goodnoise, monkeypatch):
    write(
        "mine/table/t.yaml",
        "grids: [{axes: {recipe.lr: [1, 2]}}]\npanels: [{rows: [recipe.lr], plot: curves, log_y: true}]",
    )
    add_rows(planned("t", config_dir="mine"), lambda axes, _: 20 * int(axes["recipe.lr"]), [0])
    figures = watch_figures(monkeypatch)
    goodnoise("reproduce", "t", "--config-dir", "mine")
    labels = [label.get_text() for label in figures[0].axes[0].get_yticklabels(which="both")]
    assert "30" in labels
    assert not any("$" in label for label in labels)


def words_of(command):
    """As a shell reads them."""
    printed = subprocess.check_output(["sh", "-c", rf"printf '%s\0' {command}"], text=True)
    return printed.split("\0")[1:-1]


def repeats(goodnoise, page):
    """Do the page's commands, with no results or runs at hand, give its lines and no others?"""

    def lines(file):
        return {(line["key"], line["reading"], line["result"]) for line in rows(file)}

    commands = re.findall(r"^    (goodnoise .*)", page.read_text(encoding="utf-8"), re.M)
    for command in commands:
        goodnoise(*words_of(command), *HERE, "runs_dir=again/runs", "results_dir=again")
    (again,) = Path("again").rglob(f"{page.stem}.runs.csv")
    return lines(again) == lines(page.with_suffix(".runs.csv")) and len(commands)


@pytest.mark.parametrize(
    "arguments",
    [
        ["seed=5,7"],
        ["seed=3", "seeds=2", "recipe.lr=1e-5,0.0123456789012345"],
        ["regularizer=patchshuffle", "regularizer.layers=010,100", "recipe.schedule={gamma:0.5}"],
        ["dataset=folder", "dataset.path=my data/pets (é)", "seeds=2"],
        ["dataset=folder", "dataset.path={here}/my data/pets (é)", "seeds=2"],
        ["--config-dir", "my conf", "regularizer=none,strong"],
    ],
)
def test_a_sweeps_command_repeats_it(goodnoise, arguments):
    fill("my data/pets (é)", "ab")
    write("my conf/regularizer/strong.yaml", "defaults: [patchshuffle, _self_]\nepsilon: 0.9")
    goodnoise(
        "train", "-m", *TINY, *(each.replace("{here}", str(Path.cwd())) for each in arguments), "name=s"
    )
    assert repeats(goodnoise, SUMMARY.with_suffix(".md")) == 1


def test_the_commands_under_a_table_with_uneven_seeds_repeat_it(goodnoise):
    table = ("reproduce", "table5", *TINY, "variant=stages", "recipe.lr=0.02", "name=x")
    goodnoise(*table, "claim=clean", "seeds=2")
    goodnoise(*table, "noise=occlusion", "test_noise.level=0.1", "seed=4")
    assert repeats(goodnoise, Path("results/custom/x/table5.stages.md")) == 2
    assert len(run_folders("again/runs")) == 6


def test_a_command_leaves_the_users_name_to_the_shell(monkeypatch):
    monkeypatch.setenv("USER", "ada")
    monkeypatch.setenv("LOGNAME", "ada")
    monkeypatch.setenv("HOME", "/home/ada")
    command = typed({"dataset.path": ["/scratch/ada/my pets"]}, Path("/home/ada/conf"))
    assert "ada" not in command
    assert words_of(f"goodnoise {command}") == [
        "dataset.path='/scratch/ada/my pets'",
        "--config-dir",
        "~/conf",
    ]
