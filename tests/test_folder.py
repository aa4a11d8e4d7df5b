import shutil
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from goodnoise.experiments import load_run, machine
from goodnoise.experiments.data.folder import read_image
from goodnoise.experiments.data.images import load_images
from tests.conftest import composed, options, run_folders, write

QUICKLY = (
    "dataset=folder",
    "dataset.size=16",
    "recipe.steps=60",
    "recipe.batch_size=8",
    "jobs=1",
    "threads=1",
)


def save(path, image):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    image.save(path)


def fill(root, classes, count=5):
    for shade, name in enumerate(classes):
        for i in range(count):
            save(f"{root}/{name}/{i}.png", Image.new("RGB", (20 + i, 30), (250 * shade % 256, 10 * i, 90)))


def load(path):
    return load_images(composed(dataset="folder", dataset__path=path, dataset__size=8).dataset, options())


@pytest.mark.parametrize(
    ("name", "image", "colour"),
    [
        ("a.JPG", Image.new("RGB", (90, 40), (128, 128, 128)), 128),
        ("cmyk.jpeg", Image.new("CMYK", (9, 9), (127, 127, 127, 0)), 128),
        ("grey.Png", Image.new("L", (3, 3), 128), 128),
        ("deep.png", Image.fromarray(np.full((9, 9), 128 * 257, np.uint16)), 128),
        ("float.tiff", Image.new("F", (9, 9), 0.5), 128),
        ("palette.gif", Image.new("L", (9, 9), 128).convert("P"), 128),
        ("bits.bmp", Image.new("1", (9, 9), 1), 255),
        ("clear.webp", Image.new("RGBA", (9, 9), (0, 0, 0, 0)), 255),
    ],
)
def test_colour_modes(name, image, colour):
    save(name, image)
    assert read_image(name, 8, 3) == pytest.approx(np.full((8, 8, 3), colour), abs=2)


def test_exif_rotation():
    image, exif = Image.new("L", (32, 32)), Image.Exif()
    image.paste(255, (0, 0, 16, 32))
    exif[0x0112] = 6  # shown turned clockwise, so the left half is on top
    image.save("photo.jpg", exif=exif)
    pixels = read_image("photo.jpg", 8, 1)
    assert pixels[:3].min() > 240
    assert pixels[5:].max() < 15


def test_clutter_and_the_systems_spelling_of_accents_change_nothing():
    fill("clean", ["café", "train"])
    fill("messy", [unicodedata.normalize("NFD", "café"), "train"])
    for name in (
        ".DS_Store",
        "train/._0.png",
        "train/Thumbs.db",
        "train/notes.TXT",
        "__MACOSX/a/0.png",
        ".git/x/y",
    ):
        write(f"messy/{name}", "not an image")
    Path("messy/empty").mkdir()
    clean = load("clean")
    assert load("messy").checksum == clean.checksum
    assert (clean.data.classes, len(clean.data.train_labels), len(clean.data.test_labels)) == (
        ["café", "train"],
        8,
        2,
    )


@pytest.mark.parametrize(("train", "test"), [("train", "test"), ("Train", "TEST"), ("train", "val")])
def test_a_test_folder_is_used_with_the_training_folders_labels(train, test):
    fill(f"set/{train}", "abc")
    fill(f"set/{test}", "c", count=2)
    data = load("set").data
    assert (len(data.train_labels), data.test_labels.tolist()) == (15, [2, 2])


def test_faults_are_named(goodnoise, monkeypatch):
    def refusal(path, *more):
        return goodnoise("train", *QUICKLY, f"dataset.path={path}", *more, code=1).err

    assert "nowhere is not a folder" in refusal("nowhere")
    fill("one", "a")
    assert "only the class 'a'" in refusal("one")
    assert "a folder of images for each class" in refusal("one/a")
    fill("strange/train", "ab")
    fill("strange/test", "z")
    assert "has the class 'z'" in refusal("strange")
    fill("cut", "ab")
    Path("cut/b/3.png").write_bytes(Path("cut/b/3.png").read_bytes()[:50])
    assert "cut/b/3.png" in refusal("cut")
    monkeypatch.setattr(machine, "memory", lambda: 10**9)
    assert "10 images at dataset.size=9000 take 2.4 GB" in refusal("cut", "dataset.size=9000")


def test_a_moved_folder_keeps_its_run_and_a_changed_one_is_a_new_run(goodnoise):
    names = ["=1+1", "dog & <b>"]
    fill("mes données, 1", names)
    goodnoise("train", *QUICKLY, "dataset.path=mes données, 1")
    shutil.move("mes données, 1", "moved")
    assert "1 done" in goodnoise("train", *QUICKLY, "dataset.path=moved").out
    network = load_run(run_folders()[0])
    assert network.predict([f"moved/{names[1]}/0.png", Image.open(f"moved/{names[0]}/0.png")]) == names[::-1]
    save("moved/=1+1/0.png", Image.new("RGB", (20, 30)))
    goodnoise("train", *QUICKLY, "dataset.path=moved")
    assert len(run_folders()) == 2


def test_the_svhn_sample(real_data):
    data = load(str(real_data("svhn-sample"))).data
    assert (len(data.train_labels), len(data.test_labels), data.classes) == (7000, 3000, list("0123456789"))
