"""`predicted.json` in a run's folder: the class that it gave each test image, under each condition."""

import json
from collections.abc import Mapping

from goodnoise.experiments.errors import check_format
from goodnoise.experiments.files import write_text
from goodnoise.experiments.store.records import RunFolder

PREDICTED_FORMAT = 1

_FILE = "predicted.json"


def read_predicted(folder: RunFolder) -> dict[str, list[int]]:
    """By condition, where "" stands for the clean images. Empty if the file is absent or damaged."""
    try:
        values = json.loads((folder.path / _FILE).read_bytes())
        found, predicted = int(values["format"]), dict(values["predicted"])
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return {}
    check_format(found, PREDICTED_FORMAT, folder.path / _FILE)
    return predicted


def write_predicted(folder: RunFolder, predicted: Mapping[str, list[int]]) -> None:
    """Conditions that were measured earlier stay."""
    values = {"format": PREDICTED_FORMAT, "predicted": {**read_predicted(folder), **predicted}}
    write_text(folder.path / _FILE, json.dumps(values, separators=(",", ":")) + "\n")
