"""A name for each evaluated setting: its model, its regularizer, and all that tells it from the others."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from goodnoise.experiments.config.experiment import GROUPS
from goodnoise.experiments.config.network import NetworkExperiment
from goodnoise.experiments.config.overrides import flattened, for_display
from goodnoise.experiments.config.schema import Mark
from goodnoise.experiments.report.labels import setting_in_words

_ALWAYS_NAMED = ("model", "regularizer")


def setting_labels(experiments: Mapping[str, NetworkExperiment]) -> dict[str, str]:
    """By fingerprint, which is added where the settings look alike, as after an edit to a model's code."""
    settings = {fingerprint: _flat(experiment) for fingerprint, experiment in experiments.items()}
    labels = {fingerprint: _label(own, list(settings.values())) for fingerprint, own in settings.items()}
    uses = Counter(labels.values())
    return {key: label if uses[label] == 1 else f"{label} ({key})" for key, label in labels.items()}


def _flat(experiment: NetworkExperiment) -> dict[str, Any]:
    """By dotted key. A group's own key has the name of its choice."""
    flat = {}
    for name, value in experiment.model_dump(mode="json", exclude=experiment.marked(Mark.MEASURED)).items():
        if name in GROUPS:
            flat[name] = value.pop("name") if value else "none"
        flat |= {key: leaf for key, leaf in flattened(value, name).items() if key not in flat}
    return flat


def _label(own: Mapping[str, Any], everyone: Sequence[Mapping[str, Any]]) -> str:
    named: dict[str, list[Any]] = {}
    for key in sorted(own, key=lambda key: key.count(".")):
        group, is_nested = key.partition(".")[0], key.count(".") > 1
        peers = [other for other in everyone if key == group or other.get(group) == own.get(group)]
        values = [other.get(key) for other in peers]
        differs = own[key] is not None and any(value != own[key] for value in values)
        # As `regularizer.layer.epsilon` repeats `regularizer.epsilon`.
        repeats = is_nested and any(values == named[other] for other in named if other.startswith(group))
        if key in _ALWAYS_NAMED or (differs and not repeats):
            named[key] = values
    return ", ".join(setting_in_words(key, for_display(key, own[key])) for key in own if key in named)
