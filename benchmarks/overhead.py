"""The time that PatchShuffle adds to a training step."""

from statistics import median

from benchmarks.timing import in_turns, medians, table, trainer

_SHUFFLE = {"regularizer": "patchshuffle"}
_EVERYWHERE = {**_SHUFFLE, "regularizer.layers": "all", "regularizer.epsilon": 0.3}
_PATCHES = ["2x2", "4x4", "6x6"]


def _row(name: str, dataset: str, rounds: int) -> list[str]:
    on_input = trainer({"dataset": dataset, **_SHUFFLE})
    everywhere = {
        patch: trainer({"dataset": dataset, **_EVERYWHERE, "regularizer.patch": patch}) for patch in _PATCHES
    }
    times = in_turns(
        {"": on_input.train_step} | {patch: each.train_step for patch, each in everywhere.items()}, rounds
    )
    step, images = median(times[""]), on_input.batches[0][0]

    def input_layer() -> None:  # far below a step's noise, so it is timed by itself
        on_input.step += 1
        on_input.method.reseed(0, on_input.step)
        on_input.method.regularizers[0](images, None)

    alone = medians({0: input_layer}, 200)[0]
    ratios = [
        median(a / (b - alone) for a, b in zip(times[patch], times[""], strict=True)) for patch in _PATCHES
    ]
    return [name, f"{step * 1e3:.1f}", f"{alone / step:.1%}", *(f"{ratio - 1:.0%}" for ratio in ratios)]


def measure() -> str:
    header = [
        "Network",
        "Step (ms)",
        "Input only, ε = 0.05",
        *(f"Every stage, ε = 0.3, {p}" for p in _PATCHES),
    ]
    return table(header, [_row("LeNet", "mnist", 400), _row("ResNet-STL-10", "stl10", 9)])
