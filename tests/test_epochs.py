"""`recipe.epochs`, and AdamW's schedule."""

import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from goodnoise.experiments.errors import UserError
from goodnoise.experiments.training.optimizers import learning_rate, warmup_cosine
from tests.conftest import TINY, composed, rows, run_folders, trainer_of, write
from tests.test_folder import pets
from tests.test_settings_act import RECIPES, planned


def recipe_of(arguments, **named):
    return planned(*arguments.split(), **named)[0].experiment.recipe


@pytest.mark.parametrize("recipe", RECIPES)
def test_epochs_stretch_every_recipe_as_steps_do(recipe):
    by_epochs = recipe_of(f"recipe={recipe} recipe.batch_size=50 recipe.epochs=2.5")
    assert by_epochs.steps == 3000
    by_steps = recipe_of(f"recipe={recipe} recipe.batch_size=50 recipe.steps=3000")
    assert by_steps == by_epochs.model_copy(update={"epochs": None})


@pytest.mark.parametrize(
    ("arguments", "steps"),
    [
        ("dataset=mnist5k", 1200),
        ("dataset=mnist5k dataset.validation=0.25", 900),
        ("dataset=mnist5k dataset.validation=0.25 dataset.train_size=105", 32),
        ("dataset=mnist5k budget=quick", 120),
        ("dataset=mnist5k budget=medium", 300),
        ("dataset=mnist5k budget=smoke", 3),
        ("dataset=folder dataset.path=set", 6),
        ("dataset=folder dataset.path=set dataset.validation=0.5", 3),
    ],
)
def test_epochs_follow_the_training_split_and_the_budget(arguments, steps):
    pets("set", train=10, test=2)
    for length in ("recipe=finetune", "recipe=constant recipe.epochs=3"):
        assert recipe_of(f"{arguments} {length} recipe.batch_size=10").steps == steps


def test_steps_and_epochs_together_are_refused():
    write("mine/recipe/both.yaml", "defaults: [adamw, _self_]\nsteps: 50")
    for arguments in ("recipe.steps=10000 recipe.epochs=2", "recipe={steps:5,epochs:2}", "recipe=both"):
        with pytest.raises(UserError, match="both say how long"):
            recipe_of(arguments, config_dir="mine")
    assert recipe_of("recipe=both recipe.epochs=null", config_dir="mine").steps == 50


@given(st.integers(1, 10**10), st.floats(0, 0.999))
def test_the_learning_rate_is_never_zero(steps, warmup):
    assert all(0 < warmup_cosine(step, steps, warmup) <= 1 for step in (0, steps // 2, steps - 1))


def test_adamw_warms_up_and_then_follows_a_cosine(goodnoise):
    experiment = composed(budget="smoke", recipe="adamw", recipe__steps=40)
    assert type(trainer_of(experiment).optimizer) is torch.optim.AdamW
    expected = [0.25, 0.5, 0.75, 1, *((1 + math.cos(math.pi * step / 36)) / 2 for step in range(36))]
    assert [1000 * learning_rate(experiment.recipe, step) for step in range(40)] == pytest.approx(expected)
    goodnoise("train", *TINY, "recipe=adamw", "recipe.epochs=2")
    assert rows(run_folders()[0] / "metrics.csv")[-1]["step"] == "2"
    assert (
        "share of the steps"
        in goodnoise("train", *TINY, "recipe=adamw", "recipe.schedule.shape.warmup=5", code=1).err
    )
