"""`<name>.seeds.csv`: which seeds a sweep shows, or a table's claims use if they state no count.

It is kept apart from the plan, a seed to a line, so that git can merge two people's files.
"""

import csv
from pathlib import Path
from typing import NamedTuple

from goodnoise.experiments.errors import UserError
from goodnoise.experiments.files import write_text


class Seeds(NamedTuple):
    """`left_out` had results when the command asked for others, so a later report must not add them."""

    used: set[int]
    left_out: set[int]


def read_seeds(file: Path) -> Seeds | None:
    if not file.exists():
        return None
    seeds: dict[str, set[int]] = {"yes": set(), "no": set()}
    try:
        for row in csv.DictReader(file.read_text(encoding="utf-8-sig").splitlines()):
            seeds[row["used"]].add(int(row["seed"]))
    except (ValueError, KeyError, TypeError):
        raise UserError(f"{file} is damaged. Delete it; the command that made it writes it again.") from None
    return Seeds(seeds["yes"], seeds["no"] - seeds["yes"])


def write_seeds(file: Path, seeds: Seeds) -> None:
    rows = (
        f"{seed},{'yes' if seed in seeds.used else 'no'}\n" for seed in sorted(seeds.used | seeds.left_out)
    )
    write_text(file, "seed,used\n" + "".join(rows))
