"""Refuse a regularizer that would give a result for a treatment that the run never had."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from goodnoise.experiments.config.network import NetworkExperiment
from goodnoise.experiments.config.regularizers import LayerSettings
from goodnoise.experiments.errors import UserError
from goodnoise.experiments.generators import next_draws, seed_generators
from goodnoise.experiments.training.checks.trial import loss_and_gradients, relative_errors
from goodnoise.experiments.training.layers import Layers
from goodnoise.experiments.training.train import Trainer
from goodnoise.regularizers import PatchShuffle, Regularizer
from goodnoise.regularizers.library_transform import LibraryTransform

_CPU = torch.device("cpu")
_STEPS_TO_BE_CALLED_IN = 20  # a model may skip a branch at random
_CALLS_OF_A_TRANSFORM = 200  # so that one which seldom fires does so
_ROUNDING = 1e-5


def check_treatment(experiment: NetworkExperiment, trial: Callable[[NetworkExperiment], Trainer]) -> None:
    """Of an experiment with one regularizer. `trial` makes a trainer on the plain path, in float32."""
    (regularizer,) = experiment.regularizers
    if isinstance(regularizer, LayerSettings):
        _check_layers(trial(experiment), experiment, regularizer)
        return
    trainers = [
        trial(experiment),
        trial(experiment),
        trial(experiment.model_copy(update={"regularizer": None})),
    ]
    own, again, without = ([loss_and_gradients(each, step) for step in range(3)] for each in trainers)
    if any(map(_differ, own, again)):
        raise UserError(
            f"regularizer={regularizer.name} gives two results for one seed. It must draw from the global "
            "generator of PyTorch, NumPy or Python, and not from one of its own."
        )
    if not (any(map(_differ, own, without)) or _may_act_later(trainers[0])):
        raise UserError(
            f"regularizer={regularizer.name} never acts: it changes no gradient. A penalty must be a tensor "
            "that is not detached. For a baseline, use regularizer=none."
        )
    _check_targets(trainers[0], regularizer.name)


def _check_targets(trainer: Trainer, name: str) -> None:
    """Rows with another sum would scale the loss, and so the learning rate."""
    (regularizer,), (images, labels) = trainer.method.parts, trainer.batches[0]
    _, targets = regularizer(images, nn.functional.one_hot(labels, trainer.method.classes).float())
    if targets.ndim != 2 or (targets.sum(1) - 1).abs().max() > 1e-3:
        raise UserError(f"regularizer={name} should return targets of N x classes, whose rows sum to 1")


def _differ(found: dict[str, Tensor], expected: dict[str, Tensor]) -> bool:
    """In a gradient, since a change in the loss alone teaches nothing."""
    errors = relative_errors({name: found.get(name, each * 0) for name, each in expected.items()}, expected)
    del errors["the loss"]
    return max(errors.values()) > _ROUNDING


def _may_act_later(trainer: Trainer) -> bool:
    """It may fire too seldom to be seen, act through weights that start at zero, or only predict."""
    (regularizer,) = trainer.method.parts
    if isinstance(regularizer, LibraryTransform):
        pixels = trainer.batches.train.images.cpu()
        seed_generators(_CPU, 0)
        return any(not regularizer.transformed(pixels).equal(pixels) for _ in range(_CALLS_OF_A_TRANSFORM))
    images, labels = trainer.batches[0]
    logits = trainer.method.model(images.contiguous())
    seed_generators(images.device, 0)
    untouched = next_draws()
    seed_generators(images.device, 0)
    regularizer(images, nn.functional.one_hot(labels, trainer.method.classes).float())
    after_the_batch = next_draws()
    seed_generators(images.device, 0)
    regularizer.penalty(logits)
    draws = {after_the_batch, next_draws()} != {untouched} or len(trainer.method.streams.seeds) > 1
    learns = any(parameter.grad is not None for parameter in regularizer.parameters())
    return draws or learns or getattr(type(regularizer), "predict", None) is not Regularizer.predict


def _check_layers(trainer: Trainer, experiment: NetworkExperiment, regularizer: LayerSettings) -> None:
    name, make = f"regularizer={regularizer.name}", regularizer.layer.partial()
    shapes = _input_shapes(trainer, experiment, regularizer)
    if all(isinstance(layer, PatchShuffle) for _, layer in _layers(trainer)):
        if not _shuffling_matters(trainer):
            raise UserError(
                f"{name} never acts at regularizer.layers={regularizer.layers}: its patches or the maps have "
                "one element, or a pool undoes the shuffle. Choose another patch or other layers."
            )
        return
    probes = [
        _Probe(partial(make, **regularizer.on_input) if place == 0 else make, shape)
        for place, shape in shapes.items()
    ]
    if not all(probe.is_repeatable() for probe in probes):
        raise UserError(
            f"{name} gives two results for one seed. Its layer must draw from the global generator of "
            "PyTorch, NumPy or Python, and not from one of its own."
        )
    if not any(probe.acts() for probe in probes):
        raise UserError(
            f"{name} never acts: its layer draws nothing and returns its input. For a baseline, use "
            "regularizer=none."
        )
    if any(probe.is_torchvision_transform() and probe.treats_a_batch_alike() for probe in probes):
        raise UserError(
            f"{name} draws once for a whole batch, since torchvision's transforms are written for one image. "
            "For the images, move its `_target_` and arguments to the top of the file. For feature maps, "
            "make it the `transform` of a layer with `_target_: goodnoise.regularizers.PerImage`."
        )


def _layers(trainer: Trainer) -> list[tuple[int, nn.Module]]:
    (layers,) = trainer.method.regularizers
    assert isinstance(layers, Layers)
    return layers.by_place


def _input_shapes(
    trainer: Trainer, experiment: NetworkExperiment, regularizer: LayerSettings
) -> dict[int, torch.Size]:
    """Of one layer at each place of the bitmask. A place whose layers are never called is refused."""
    shapes: dict[int, torch.Size] = {}
    running: list[str] = []  # where a layer has begun and not ended
    sites = regularizer.sites(experiment.model.stages)

    def record(place: int, layer: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        if not isinstance(inputs[0], Tensor):
            raise UserError(
                f"{sites[place]!r} returns a {type(inputs[0]).__name__}, but a regularizer takes "
                "one tensor. Name another module in model.stages."
            )
        shapes.setdefault(place, inputs[0].shape)
        running.append(f"{sites[place]}, whose maps are {'x'.join(map(str, inputs[0].shape[1:]))}")

    for place, layer in _layers(trainer):
        layer.register_forward_pre_hook(partial(record, place))
        layer.register_forward_hook(lambda *_: running.clear())
    for step in range(_STEPS_TO_BE_CALLED_IN):
        try:
            trainer.compute_gradients(step)
        except (ValueError, RuntimeError) as error:
            if not running:
                raise
            raise UserError(
                f"regularizer={regularizer.name} fails at {running[0]}: {str(error).rstrip('.')}. Change "
                "its settings, or leave that place out of regularizer.layers."
            ) from error
        if len(shapes) == len(sites):
            return shapes
    unused = next(pattern for place, pattern in sites.items() if place not in shapes)
    raise UserError(
        f"regularizer={regularizer.name} never acts after {unused!r}: model={experiment.model.name} does not "
        "call that module, though it may use its weights. Name another module in model.stages."
    )


def _shuffling_matters(trainer: Trainer) -> bool:
    """Whether shuffling every map changes the loss or a gradient, or the trial cannot tell."""

    def results_with(epsilon: float, step: int) -> dict[str, Tensor]:
        for _, layer in _layers(trainer):
            assert isinstance(layer, PatchShuffle)
            layer.epsilon = epsilon
        return loss_and_gradients(trainer, step)

    for step in range(3):
        shuffled, plain = results_with(1, step), results_with(0, step)
        if max(relative_errors(shuffled, plain).values()) > _ROUNDING:
            return True
    # Dead ReLUs can cut off the gradient on these few images, and then they show nothing.
    gradients = (parameter.grad for parameter in trainer.method.parameters())
    return not any(gradient is not None and gradient.any() for gradient in gradients)


class _Probe:
    """Calls new copies of a layer on the CPU, on a batch that holds one image several times."""

    def __init__(self, make: Callable[[], nn.Module], shape: torch.Size) -> None:
        self.make = make
        image = torch.rand(1, *shape[1:], generator=torch.Generator().manual_seed(0))
        self.batch = torch.cat([2 * image - 1] * 4)

    def is_repeatable(self) -> bool:
        return all(
            torch.allclose(self._output(seed), self._output(seed), rtol=0, atol=0, equal_nan=True)
            for seed in range(5)
        )

    def acts(self) -> bool:
        """A layer that draws may fire too seldom to be seen here, so drawing counts as acting."""
        seed_generators(_CPU, 0)
        untouched = next_draws()
        return not torch.equal(self._output(0), self.batch) or next_draws() != untouched

    def is_torchvision_transform(self) -> bool:
        classes = (kind for module in self.make().modules() for kind in type(module).__mro__)
        return any(kind.__module__.startswith("torchvision.transforms") for kind in classes)

    def treats_a_batch_alike(self) -> bool:
        """Whether calls differ from one another, but the images within a call never do."""
        first, calls_differ = self._output(0), False
        for seed in range(_CALLS_OF_A_TRANSFORM):
            output = self._output(seed)
            if not torch.allclose(output, output[:1], atol=_ROUNDING):
                return False
            calls_differ = calls_differ or not torch.equal(output, first)
        return calls_differ

    def _output(self, seed: int) -> Tensor:
        seed_generators(_CPU, seed)
        layer = self.make()
        seed_generators(_CPU, seed)
        output: Tensor = layer(self.batch.clone())
        return output
