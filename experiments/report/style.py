"""The look that all plots share."""

import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

from goodnoise.experiments.files import replacing

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
MARKERS = "os^Dv<>P"

_STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "lines.markersize": 4,
    "text.parse_math": False,  # users' names may hold a $
    "axes.formatter.useoffset": False,
    "pdf.fonttype": 42,  # many publishers refuse matplotlib's default, Type 3
}


@contextmanager
def drawing(path: Path, title: str, caption: str) -> Iterator[Figure]:
    """A figure to draw on and size, which is then titled, captioned, and saved as PNG and PDF."""
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(layout="constrained", dpi=120)
        yield figure
        width, height = figure.get_size_inches()
        heading, footer = textwrap.wrap(title, int(width * 10.5)), textwrap.wrap(caption, int(width * 16))
        figure.set_size_inches(width, height + 0.22 * len(heading) + 0.15 * len(footer))
        figure.suptitle("\n".join(heading), fontsize=11, fontweight="bold")
        figure.supxlabel("\n".join(footer), fontsize=8, color="#444444")
        with replacing(path) as file:
            figure.savefig(file, format="png", metadata={"Software": None})
        figure.set_layout_engine("none")  # the PDF keeps the PNG's layout
        with replacing(path.with_suffix(".pdf")) as file:
            # Without a date or a version, the same results give the same bytes.
            figure.savefig(
                file, format="pdf", metadata=dict.fromkeys(["CreationDate", "Creator", "Producer"])
            )
