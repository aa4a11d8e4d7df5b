"""The corruptions on CIFAR-10's test images, beside `imagecorruptions-imaug`, on one thread."""

import functools

import imagecorruptions
import torch
from threadpoolctl import threadpool_limits

from benchmarks.timing import configured, seconds, table
from goodnoise.experiments.data.images import load_images
from goodnoise.experiments.data.splits import Split
from goodnoise.regularizers.corruptions import CORRUPTIONS, SEVERITIES, Corruption

_THEIR_IMAGES = 200  # it takes them one by one, so its time for all follows from these


def _times(corruption: Corruption, images: torch.Tensor) -> tuple[float, float]:
    theirs = functools.partial(imagecorruptions.corrupt, corruption_name=corruption.__name__)
    some = images[:_THEIR_IMAGES].permute(0, 2, 3, 1).numpy()
    theirs(some[0], severity=1)  # it may compile
    their_seconds = seconds(lambda: [theirs(image, severity=each) for each in SEVERITIES for image in some])
    ours = seconds(lambda: [corruption(images, each) for each in SEVERITIES])
    return ours, their_seconds * len(images) / len(some)


def measure() -> str:
    torch.set_num_threads(1)
    experiment, options = configured({"dataset": "cifar10"})
    data = load_images(experiment.dataset, options).data
    images = Split.of(data.test_images, data.test_labels).images
    with threadpool_limits(1):
        times = {f"`{each.__name__}`": _times(each, images) for each in CORRUPTIONS}
    times["**All**"] = sum(ours for ours, _ in times.values()), sum(theirs for _, theirs in times.values())
    rows = (
        [name, f"{ours:.1f}", f"{theirs:.1f}", f"**{theirs / ours:.1f}x**"]
        for name, (ours, theirs) in times.items()
    )
    return table(["10,000 images at five severities", "Ours (s)", "Theirs (s)", "Speed-up"], rows)
