import pickle
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

from goodnoise.experiments.config.network import Preprocessing
from goodnoise.experiments.data import formats, images
from goodnoise.experiments.data.batches import Batches, pad_crop_flip
from goodnoise.experiments.data.images import load_images
from goodnoise.experiments.data.preprocessing import fit_preprocessor
from goodnoise.experiments.data.splits import Split, split
from tests.conftest import composed, options

RNG = np.random.default_rng(0)


def pixels(*shape):
    return RNG.integers(256, size=shape, dtype=np.uint8)


def test_svhn_calls_zero_ten():
    upright = pixels(3, 32, 32, 3)
    savemat("s.mat", {"X": upright.transpose(1, 2, 3, 0), "y": np.array([[10], [1], [9]], np.uint8)})
    data = formats.read_svhn(Path("s.mat"), Path("s.mat"))
    assert np.array_equal(data.train_images, upright)
    assert data.test_labels.tolist() == [0, 1, 9]


def test_stl10_is_stored_by_columns_with_labels_from_one():
    upright = pixels(2, 96, 96, 3)
    Path("x").write_bytes(upright.transpose(0, 3, 2, 1).tobytes())
    Path("y").write_bytes(bytes([1, 10]))
    data = formats.read_stl10(*map(Path, "xyxy"))
    assert np.array_equal(data.train_images, upright)
    assert data.train_labels.tolist() == [0, 9]


def test_cifar10_is_stored_by_planes():
    upright = pixels(2, 32, 32, 3)
    Path("b").write_bytes(
        pickle.dumps({"data": upright.transpose(0, 3, 1, 2).reshape(2, -1), "labels": [3, 4]})
    )
    data = formats.read_cifar10(*map(Path, "bbb"))
    assert np.array_equal(data.test_images, upright)
    assert data.train_labels.tolist() == [3, 4, 3, 4]


@pytest.mark.parametrize(
    ("name", "folder", "sizes", "first_labels", "mean"),
    [
        ("mnist", "MNIST", (60000, 10000), [5, 0, 4, 1], 33.3),
        ("cifar10", "cifar-10-batches-py", (50000, 10000), [6, 9, 9, 4], 120.7),
        ("stl10", "stl10_binary", (5000, 8000), [1, 5, 1, 6], 109.9),
    ],
)
def test_real_data(real_data, name, folder, sizes, first_labels, mean):
    real_data(folder)
    data = load_images(composed(dataset=name).dataset, options()).data
    assert (len(data.train_images), len(data.test_images)) == sizes
    assert data.train_labels[:4].tolist() == first_labels
    assert data.train_images.mean() == pytest.approx(mean, abs=0.1)


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:5000], lambda b: b[:9000] + b"x" * 500 + b[9500:]]
)
def test_a_damaged_cache_is_rebuilt(damage):
    dataset = composed(dataset="mnist5k").dataset
    images._last.clear()
    first = load_images(dataset, options()).data
    assert np.bincount(first.test_labels).tolist() == [100] * 10
    (cache,) = Path("data/decoded").iterdir()
    cache.write_bytes(damage(cache.read_bytes()))
    images._last.clear()
    assert np.array_equal(load_images(dataset, options()).data.train_images, first.train_images)


def test_a_data_sets_shape_cannot_be_overridden(goodnoise):
    assert "must stay 28" in goodnoise("train", "dataset=mnist5k", "dataset.size=32", code=1).err


def numbered_data(count=200):
    numbers = np.arange(count, dtype=np.uint8).reshape(-1, 1, 1, 1)
    return formats.Decoded(
        numbers, RNG.permutation(count) % 10, numbers[:10], np.arange(10), list("0123456789")
    )


def test_subsets_are_seeded_balanced_nested_and_apart_from_the_validation_set():
    data = numbered_data()

    def drawn(size, seed=0):
        splits = split(data, composed(dataset__train_size=size, dataset__validation=0.2).dataset, seed)
        assert splits.train.labels.bincount().tolist() == [size // 10] * 10
        assert splits.validation.labels.bincount().tolist() == [4] * 10
        return [set(part.images.flatten().tolist()) for part in splits[:2]]

    (small, held), (large, held_again) = drawn(30), drawn(160)
    assert small < large
    assert held == held_again
    assert not large & held
    assert small == drawn(30)[0] != drawn(30, seed=1)[0]
    with pytest.raises(ValueError, match="there are 160"):
        drawn(170)


@given(st.integers(1, 30), st.integers(1, 70))
def test_batches_are_full_and_each_pass_sees_every_image_once(count, size):
    train = Split(torch.zeros(count, 1, 1, 1, dtype=torch.uint8), torch.arange(count))
    recipe = RECIPE.model_copy(update={"batch_size": size})
    batches = Batches(train, fit_preprocessor(Preprocessing(), train), recipe, 0, torch.device("cpu"))
    passes = torch.cat([batches[step][1] for step in range(count)]).view(size, count)
    assert torch.equal(passes.sort().values, torch.arange(count).expand(size, count))
    assert count < 10 or len(passes.unique(dim=0)) == size


RECIPE = composed().recipe


def test_augmentation_reaches_every_crop_and_mirror_and_nothing_else():
    image = torch.arange(1.0, 41).view(1, 2, 4, 5)
    padded = torch.nn.functional.pad(image, (1, 1, 1, 1))
    crops = [padded[..., top : top + 4, left : left + 5] for top in range(3) for left in range(3)]
    for flip, expected in [(False, crops), (True, crops + [crop.flip(3) for crop in crops])]:
        found = pad_crop_flip(image.expand(500, -1, -1, -1), 1, flip, torch.Generator().manual_seed(0))
        assert torch.equal(found.unique(dim=0), torch.cat(expected).unique(dim=0))


def test_mean_subtraction_uses_the_training_images_mean_image():
    train, test = (torch.from_numpy(pixels(count, 3, 4, 4)) for count in (1200, 5))
    preprocessor = fit_preprocessor(Preprocessing(subtract="mean", divide=2), Split(train, torch.zeros(1200)))
    torch.testing.assert_close(preprocessor(test), (test - train.float().mean(0)) / 2)


def test_whitening_equals_the_formula():
    train, test = pixels(700, 3, 4, 4) // 2 + pixels(700, 1, 4, 1) // 2, pixels(5, 3, 4, 4)
    test[0] = 7

    def normalised(x):
        x = x.reshape(len(x), -1) - x.mean(axis=(1, 2, 3))[:, None]
        return 55 * x / np.linalg.norm(x, axis=1, keepdims=True).clip(1e-9)

    values, vectors = np.linalg.eigh(np.cov(normalised(train).T, bias=True) + 0.1 * np.eye(48))
    expected = (normalised(test) - normalised(train).mean(0)) @ vectors @ np.diag(values**-0.5) @ vectors.T
    found = fit_preprocessor(
        Preprocessing(whiten=True), Split(torch.from_numpy(train), torch.zeros(len(train)))
    )(torch.from_numpy(test))
    np.testing.assert_allclose(found.flatten(1), expected, atol=2e-3)
