import json
import re
import shlex
import shutil
import struct
import unicodedata
import zlib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps

from goodnoise.experiments import load_run
from goodnoise.experiments.data import folder_cache, images, splits
from goodnoise.experiments.data.images import announce_folder, load_images
from goodnoise.experiments.data.pixels import Form, read_image
from goodnoise.experiments.errors import UserError
from goodnoise.experiments.store.keys import fingerprint
from tests.conftest import composed, options, run_folders, same_runs, write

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


def scatter(root, **counts):
    """That many images in each folder, all different. A double underscore stands for a slash."""
    for folder, count in counts.items():
        for i in range(count):
            file = Path(root, folder.replace("__", "/"), f"{i}.png")
            rng = np.random.default_rng(zlib.crc32(str(file.relative_to(root)).encode()))
            save(file, Image.fromarray(rng.integers(256, size=(8, 8, 3), dtype=np.uint8)))


def pets(root, **splits):
    for name, count in splits.items():
        scatter(root, **{f"{name}__cat": count, f"{name}__dog": count})


def folder(path, **settings):
    given = {f"dataset__{key}": value for key, value in {"path": path, "size": 8, **settings}.items()}
    return composed(dataset="folder", **given).dataset


def load(path, **settings):
    return load_images(folder(path, **settings), options())


def sizes(data):
    splits = (data.train_labels, data.validation_labels, data.test_labels)
    return tuple(0 if labels is None else len(labels) for labels in splits)


@pytest.fixture
def found(capsys):
    def printed(path, **settings):
        announce_folder(folder(path, **settings), options())
        return capsys.readouterr().out

    return printed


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
    assert read_image(name, Form(8, 3)).pixels == pytest.approx(np.full((8, 8, 3), colour), abs=2)


def test_exif_rotation():
    image, exif = Image.new("L", (32, 32)), Image.Exif()
    image.paste(255, (0, 0, 16, 32))
    exif[0x0112] = 6  # shown turned clockwise, so the left half is on top
    image.save("photo.jpg", exif=exif)
    pixels = read_image("photo.jpg", Form(8, 1)).pixels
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
    scatter(f"set/{test}", c=2)
    write(f"set/{test}/LICENSE", "")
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
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**9))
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


@pytest.mark.parametrize(
    ("splits", "expected", "left_out"),
    [
        ({"train": 5, "dev": 2}, (10, 0, 4), None),
        ({"train": 5, "val": 2, "test": 3}, (10, 4, 6), None),
        ({"Training": 5, "DEV": 2, "testing": 3}, (10, 4, 6), None),
        ({"archive__data__train": 5, "archive__data__test": 3}, (10, 0, 6), None),
        ({"archive": 5}, (8, 0, 2), None),
        ({"train": 5, "test": 3, "extra": 1}, (10, 0, 6), "used by no split: extra/"),
    ],
)
def test_the_usual_layouts(found, splits, expected, left_out):
    pets("set", **splits)
    data = load("set").data
    assert (data.classes, sizes(data)) == (["cat", "dog"], expected)
    assert re.findall("Left out, (.*)", found("set")) == ([left_out] if left_out else [])


def test_what_lies_outside_the_classes_is_named_and_changes_nothing(found):
    pets("set", train=5, valid=2)
    clean = load("set").checksum
    scatter("set", train=1, test=3)
    Path("set/train/bird").mkdir()
    write("set/scripts/resize.py", "")
    assert load("set").checksum == clean
    assert sorted(re.findall("Left out, (.*)", found("set"))) == [
        "in no class folder: train/0.png",
        "without class folders: test/",
        "without images: train/bird/",
    ]


@pytest.mark.parametrize(
    "counts",
    [
        {"car": 5, "train": 5},
        {"car": 5, "train": 4, "train__more": 1},
        {"invalid": 5, "valid": 5},
        {"test_negative": 5, "test_positive": 5},
        {"cat__images": 5, "dog__images": 5},
        {"cat__persian": 3, "cat__siamese": 2, "dog__pug": 3, "dog__poodle": 2},
    ],
)
def test_classes_may_have_any_name_and_folders_of_their_own(counts):
    scatter("set", **counts)
    assert load("set").data.classes == sorted({name.split("__")[0] for name in counts})


@pytest.mark.parametrize(
    "splits",
    [
        {"training_set": 5, "test_set": 3},
        {"zip__seg_train__seg_train": 5, "zip__seg_test__seg_test": 3},
        {"train__train": 5, "test__test": 3},
        {"TrainData é": 5, "it's a test, 2": 3},
        {"train": 5, "holdout": 3},
        {"train__train": 5, "train__test": 3, "unused": 1},
        {"train": 5, "dev": 3, "val": 2},
    ],
)
def test_an_ambiguous_layout_is_refused_with_the_settings_that_read_it(goodnoise, splits):
    pets("set", **splits)
    command, advice = ["train", *QUICKLY, "dataset.path=set", "dry_run=true"], {}
    for _ in range(2 if "test__test" in splits else 1):
        refusal = goodnoise(*command, *advice.values(), code=1).err
        for typed in re.findall(r"""'dataset\.\w+_dir=.*?'"'"''(?=[ .])|dataset\.\w+_dir=[\w/]+""", refusal):
            advice.setdefault(typed.strip("'").partition("=")[0], *shlex.split(typed))
    out = goodnoise(*command, *advice.values()).out
    assert re.search(r"train: 10 images .*: cat \(5\), dog \(5\)\n(.*\n)?  test: 6 images", out)


@pytest.mark.parametrize(
    "counts",
    [
        {"train": 5, "test": 5},
        {"train": 5, "test1": 5},
        {"train": 5, "test__cat": 2, "test__dog": 2},
        {"lernen__cat": 5, "lernen__dog": 5, "pruefen__cat": 5},
        {"cat__train": 5, "cat__test": 2, "dog__train": 5, "dog__test": 2},
        {"trainset__cat": 5, "trainset__dog": 5, "unlabelled": 5},
        {"cat": 5, "dog": 5, "holdout__cat": 2},
        {"data__train__cat": 5, "data__test__cat": 5, "figures": 1},
    ],
)
def test_splits_are_taken_for_classes_only_if_the_user_says_so(counts):
    scatter("set", **counts)
    with pytest.raises(UserError, match=r"could be classes or splits.*dataset\.train_dir=\."):
        load("set")
    assert load("set", train_dir=".").data.classes == sorted({name.split("__")[0] for name in counts})


def test_named_folders(found):
    pets("set", train=5, val=2, test=3, more=1)
    assert sizes(load("set", test_dir="more").data) == (10, 4, 2)
    assert sizes(load("set", test_dir="val").data) == (10, 0, 4)
    assert sizes(load("set", validation_dir="more").data) == (10, 2, 6)
    assert sizes(load("set", test_dir=None).data) == (8, 4, 2)
    assert "used by no split: more/, val/" in found("set", validation_dir=None)
    with pytest.raises(UserError, match=r"tset is not a folder.* has 'more', 'test', 'train', 'val'"):
        load("set", test_dir="tset")
    with pytest.raises(UserError, match="another split's folder"):
        load("set", train_dir="train", test_dir="./train")
    with pytest.raises(UserError, match="set only one"):
        folder("set", validation_dir="val", validation=0.2)
    pets("zip", archive__learn=5, archive__test=3)
    assert sizes(load("zip", train_dir="archive/learn").data) == (10, 0, 6)
    scatter("flat", cat=5, dog=5, held__cat=2)
    data = load("flat", train_dir=".", test_dir="held").data
    assert (data.classes, sizes(data)) == (["cat", "dog"], (10, 0, 2))


def test_a_test_folder_of_unknown_images_can_be_passed_over():
    pets("set", train=5, valid=2)
    scatter("set", test__unknown=3)
    with pytest.raises(UserError, match=r"the class 'unknown'.*set dataset\.test_dir=valid"):
        load("set")
    assert sizes(load("set", test_dir="valid").data) == (10, 0, 4)


def test_the_validation_folder_is_measured_and_a_command_says_once_what_it_found(goodnoise):
    pets("set", train=5, val=2, test=3)
    out = goodnoise(
        "train", "-m", *QUICKLY, "dataset.path=set", "recipe.steps=2", "dataset.flip=false,true"
    ).out
    assert out.count("validation: 4 images from val/: cat (2), dog (2)") == 1
    record = json.loads((run_folders()[0] / "record.json").read_text())
    files = sorted(Path("set/val").glob("*/*"))
    predicted = load_run(run_folders()[0]).predict(files)
    wrong = [name != file.parent.name for name, file in zip(predicted, files, strict=True)]
    assert record["results"]["validation error"] == pytest.approx(100 * np.mean(wrong))
    assert "set has 2 classes" in goodnoise("train", *QUICKLY, "dataset.path=set", "dry_run=true").out
    assert (
        "set is not read"
        in goodnoise("train", "dataset=folder", "dataset.path=set", "budget=smoke", "dry_run=true").out
    )


def test_a_share_held_out_takes_the_validation_folders_place(found):
    pets("set", train=5, val=2, test=3)
    out = found("set", validation=0.2)
    assert "used by no split: val/" in out
    assert "validation: 2 images with dataset.validation=0.2" in out
    assert (
        load("set", validation=0.2).checksum
        == load("set", validation_dir=None).checksum
        != load("set").checksum
    )


def test_copies_are_named_and_do_not_count(found):
    pets("set", train=15, val=2, test=3)
    clean = load("set").checksum
    shutil.copy("set/train/cat/0.png", "set/test/dog/copy.png")
    Image.open("set/train/dog/1.png").save("set/val/dog/saved again.bmp")
    shutil.copy("set/test/cat/2.png", "set/val/cat/tested.png")
    for _ in ("decoded", "from the cache"):
        images._last.clear()
        assert (
            "3 images copied from another split: test/dog/copy.png = train/cat/0.png, "
            "val/cat/tested.png = test/cat/2.png, val/dog/saved again.bmp = train/dog/1.png"
        ) in found("set")
        assert load("set").checksum == clean
    shutil.copytree("set/train/cat", "set/test/cat/all")
    whole_list = Path(re.search("and 8 more\n  The whole list is in (.*)", found("set"))[1])
    assert whole_list.read_text().count(" = ") == 18
    shutil.rmtree("set/test")
    shutil.copytree("set/train", "set/test")
    with pytest.raises(UserError, match=r"every test image is a copy.*test/cat/0\.png"):
        load("set")


def test_copies_do_not_count_in_a_fifth_that_is_held_out():
    scatter("set", cat=10, dog=1)
    for i in range(1, 10):
        shutil.copy("set/dog/0.png", f"set/dog/{i}.png")
    assert load("set").data.test_labels.tolist() == [0, 0]


def test_a_validation_folder_takes_nothing_from_a_fifth_that_is_held_out():
    pets("set", train=5)
    shutil.copytree("set/train", "set/val")
    assert sizes(load("set", test_dir=None).data) == (8, 0, 2)


def test_missing_classes_and_the_majoritys_share_are_shown(found):
    scatter("set", a=200, b=2, c=4)
    out = found("set", train_size=60)
    assert "Missing from test: b\n" in out
    assert "97.56% of the test set" in out
    assert "with dataset.train_size=60: a (55), b (2), c (3)" in out
    with pytest.raises(UserError, match="would leave a class empty"):
        found("set", train_size=2)


def test_names_are_printed_as_text(found):
    scatter("set", **{"[bold]a": 5, "b\x1b[2J\n": 5})
    assert r"[bold]a (4), 'b\x1b[2J\n' (4)" in found("set")


def ramps(root, dtype, suffix, highest, lowest=0):
    """Ten images from left to right; the last goes from `lowest` to `highest`, and the others not so far."""
    for i in range(10):
        row = np.linspace(lowest, lowest + (highest - lowest) * (i + 1) / 10, 8)
        save(f"{root}/{'ab'[i // 5]}/{i}.{suffix}", Image.fromarray(np.tile(row, (8, 1)).astype(dtype)))


def brightest_of_each(data):
    return sorted(np.concatenate([data.train_images, data.test_images]).max(axis=(1, 2, 3)).tolist())


@pytest.mark.parametrize(
    ("dtype", "suffix", "lowest", "highest"),
    [
        (np.uint16, "png", 0, 4095),
        (np.uint16, "tiff", 0, 16383),
        (np.float32, "tiff", 0, 1.001),
        (np.float32, "tiff", -1, 1),
        (np.float32, "tiff", 0, 4095),
        (np.int32, "tiff", 0, 255),
        (np.int32, "tiff", -1000, 3000),
    ],
)
def test_deep_images_on_an_unusual_scale_are_refused_with_the_range_that_reads_them(
    dtype, suffix, lowest, highest
):
    ramps("set", dtype, suffix, highest, lowest)
    with pytest.raises(
        UserError, match=re.escape(f"b/9.{suffix}") + rf".*pixel_range=\[{lowest},{highest}\]"
    ):
        load("set")
    data = load("set", pixel_range=[lowest, highest]).data
    assert brightest_of_each(data) == pytest.approx(np.linspace(25.5, 255, 10), abs=1)


@pytest.mark.parametrize(("dtype", "highest"), [(np.uint16, 65535), (np.float32, 1), (np.float32, 255)])
def test_deep_images_on_a_usual_scale_need_no_setting(dtype, highest):
    ramps("set", dtype, "tiff", highest)
    assert brightest_of_each(load("set").data) == pytest.approx(np.linspace(25.5, 255, 10), abs=1)


def test_dark_16_bit_colour_and_values_that_are_no_numbers_are_refused():
    def chunk(content):
        return struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))

    scatter("set", a=5, b=5)
    header, row = struct.pack(">IIBBBBB", 1, 1, 16, 2, 0, 0, 0), struct.pack(">B3H", 0, 4095, 9, 9)
    parts = [b"IHDR" + header, b"IDAT" + zlib.compress(row), b"IEND"]
    Path("set/a/0.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, parts)))
    with pytest.raises(UserError, match=r"16-bit colour.*a/0\.png"):
        load("set")
    save("set/a/nan.tiff", Image.new("F", (2, 2), float("nan")))
    with pytest.raises(UserError, match=r"nan\.tiff.*not finite"):
        load("set")


def test_settings_that_would_not_act_are_refused():
    scatter("set", a=5, b=5)
    with pytest.raises(UserError, match="the folder has none"):
        load("set", pixel_range=[0, 4095])
    with pytest.raises(UserError, match="fit is for folders"):
        composed(**{"dataset": "mnist5k", "+dataset.fit": "pad"})


def test_a_photograph_beyond_pillows_limit_is_read(monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)
    scatter("set", train__a=1, train__b=1)
    save("set/test/a/large.jpg", Image.new("L", (400, 300), 77))
    assert (load("set").data.test_images == 77).all()
    assert Image.MAX_IMAGE_PIXELS == 1000


@pytest.mark.parametrize("suffix", ["png", "tiff"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_is_turned_as_pillow_turns_it(orientation, suffix):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(np.arange(64, dtype=np.uint8).reshape(8, 8)).save(f"a.{suffix}", exif=exif)
    expected = ImageOps.exif_transpose(Image.open(f"a.{suffix}"))
    assert np.array_equal(read_image(f"a.{suffix}", Form(8, 1)).pixels[..., 0], expected)


def test_a_mistyped_tag_does_not_stop_the_rotation():
    orientation = struct.pack("<HHIHH", 0x0112, 3, 1, 6, 0)
    resolution_as_text = struct.pack("<HHI4s", 0x011A, 2, 3, b"72")
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + orientation + resolution_as_text + bytes(4)
    image = Image.new("L", (32, 32))
    image.paste(255, (0, 0, 16, 32))
    image.save("photo.jpg", exif=exif)
    assert read_image("photo.jpg", Form(8, 1)).pixels[:3].min() > 240


def test_each_fit():
    wide = np.full((8, 16), 100, np.uint8)
    wide[:, :2] = 200
    save("wide.png", Image.fromarray(wide))
    crop, pad, stretch = (
        read_image("wide.png", Form(8, 1, fit)).pixels[..., 0] for fit in ("crop", "pad", "stretch")
    )
    assert (crop == 100).all()
    assert (
        (pad[:, 0] > 180).tolist() == (pad[:, -1] == 100).tolist() == [False] * 2 + [True] * 4 + [False] * 2
    )
    assert not pad[:2].any()
    assert (stretch[:, 0] > 180).all()


def test_a_class_at_the_edges_is_learnt_and_predicted_as_the_run_read_it(goodnoise):
    rng = np.random.default_rng(0)
    for name, edge in [("left", slice(0, 12)), ("right", slice(-12, None))]:
        for i in range(10):
            wide = rng.integers(400, size=(16, 64), dtype=np.uint16)
            wide[:, edge] = 4095
            save(f"set/{name}/{i}.png", Image.fromarray(wide))
    settings = ("dataset.path=set", "dataset.fit=stretch", "dataset.pixel_range=[0,4095]")
    assert "Test error (%): 0\n" in goodnoise("train", *QUICKLY, *settings).out
    network, files = load_run(run_folders()[0]), sorted(Path("set").glob("*/*"))
    assert tuple(network.form) == (16, 3, "stretch", [0, 4095])
    assert (
        network.predict(files) == network.predict([*map(Image.open, files)]) == ["left"] * 10 + ["right"] * 10
    )


def test_a_key_covers_how_images_are_read_and_not_what_the_splits_are_called():
    def key(**settings):
        experiment = composed(dataset="folder", dataset__path="set", **settings)
        return fingerprint(experiment, load_images(experiment.dataset, options()).checksum)

    pets("set", train=5, test=2)
    usual = key()
    assert len({usual, key(dataset__fit="pad"), key(dataset__fit="stretch")}) == 3  # though all are square
    pets("set", val=2)
    assert key() != usual == key(dataset__validation_dir=None)
    Path("set/test").rename("set/exam")
    assert key(dataset__test_dir="exam", dataset__validation_dir=None) == usual


def test_a_cache_of_another_reader_is_not_used(monkeypatch):
    scatter("set", a=5, b=5)
    load("set")
    images._last.clear()
    monkeypatch.setattr(folder_cache, "read_folder", lambda *_: pytest.fail("decoded again"))
    load("set")
    monkeypatch.setattr(folder_cache, "_READER_VERSION", 0)
    with pytest.raises(pytest.fail.Exception, match="decoded again"):
        load("set")


def test_the_svhn_sample(real_data):
    data, checksum = load(str(real_data("svhn-sample")), size=32)
    assert checksum == "cc4e25808ca9"  # the published runs' keys stand on it
    assert (len(data.train_labels), len(data.test_labels), data.classes) == (7000, 3000, list("0123456789"))


def reloaded(path):
    images._last.clear()
    return load(path)


def test_test_files_name_the_test_images_in_their_order():
    pets("set", train=4, val=2, test=3)
    shutil.copy("set/train/cat/0.png", "set/test/cat/00.png")
    for _ in ("decoded", "from the cache"):
        data = reloaded("set").data
        assert data.test_files == [f"test/{name}/{i}.png" for name in ("cat", "dog") for i in range(3)]
        for file, image in zip(data.test_files, data.test_images, strict=True):
            assert np.array_equal(read_image(f"set/{file}", Form(len(image), 3)).pixels, image)
    assert load_images(composed(budget="smoke").dataset, options()).data.test_files is None


def test_a_warm_cache_is_neither_decoded_nor_read(monkeypatch):
    pets("set", train=4, test=2)
    checksum = load("set").checksum
    monkeypatch.setattr(folder_cache, "read_folder", lambda *_: pytest.fail("decoded again"))
    next(Path("data/decoded").glob("*.pixels")).chmod(0o444)  # it is verified once, and then trusted again
    assert reloaded("set").checksum == checksum
    monkeypatch.setattr(folder_cache, "_content_checksum", lambda *_: pytest.fail("read"))
    assert reloaded("set").checksum == checksum


@pytest.mark.parametrize("pattern", ["*.pixels", "*.json"])
@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-9], lambda b: b[:94] + b"xyz" + b[97:]])
def test_a_damaged_cache_is_rebuilt(pattern, damage):
    pets("set", train=4, test=2)
    data, checksum = load("set")
    pixels = data.train_images.copy()
    (file,) = Path("data/decoded").glob(pattern)
    file.write_bytes(damage(file.read_bytes()))
    data, again = reloaded("set")
    assert again == checksum
    assert np.array_equal(data.train_images, pixels)


@pytest.mark.parametrize("own_cache", ["cache", "data"])
def test_a_data_dir_that_cannot_be_written(monkeypatch, own_cache):
    pets("set", train=4, test=2)
    pixels = load("set").data.train_images.copy()
    shutil.rmtree("data")
    Path("data").touch()  # which stops root too
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path(own_cache).absolute()))
    assert np.array_equal(reloaded("set").data.train_images, pixels)


def test_a_large_split_is_never_copied_whole_and_gives_the_same_run(goodnoise, monkeypatch):
    pets("set", train=12, test=4)
    settings = [*QUICKLY, "dataset.path=set", "dataset.train_size=16", "dataset.validation=0.25"]
    settings += ["noise=gaussian", "noise.ratio=0.5", "test_noise=salt_pepper"]
    goodnoise("train", *settings)
    monkeypatch.setattr(splits, "MOST_BYTES_COPIED", 0)
    monkeypatch.setattr(splits.Split, "images", property(lambda _: pytest.fail("copied whole")))
    goodnoise("train", *settings, "runs_dir=large")
    assert same_runs("runs", "large")
    records = [json.loads((run_folders(name)[0] / "record.json").read_bytes()) for name in ("runs", "large")]
    assert records[0]["results"] == records[1]["results"]
    moved = splits.Split.of(*load("set").data[:2]).to(torch.device("meta"))
    assert (moved.source.device.type, moved.images_at(torch.arange(2)).device.type) == ("cpu", "meta")


@pytest.mark.parametrize("third", ["test", "Val", "Cat", "cat "])
def test_a_doubtful_class_is_refused_until_the_user_says_that_it_is_one(third):
    scatter("set", **{"cat": 5, "dog": 5, third: 5})
    with pytest.raises(UserError, match=r"Set dataset\.train_dir=\. for"):
        load("set")
    assert len(load("set", train_dir=".").data.classes) == 3
