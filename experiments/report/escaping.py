"""Users' text stays text in CSV, Markdown and LaTeX. Jinja does the same for HTML."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?")

_LATEX = {
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
    **{mark: f"{{{mark}}}" for mark in "[]*"},  # after \\ they would be read as its argument
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "×": r"$\times$",
    "–": "--",
    "ε": r"$\epsilon$",
    "τ": r"$\tau$",
    "σ": r"$\sigma$",
    "μ": r"$\mu$",
    "π": r"$\pi$",
    "₁": "$_1$",
    "₂": "$_2$",
}


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([_no_formula(value) for value in row] for row in rows)
    return text.getvalue()


def _no_formula(value: object) -> str:
    text = "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
    return (
        f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(text) else text
    )


def markdown(text: str) -> str:
    # An underscore inside a word is no markup, and most keys have one.
    return re.sub(r"[\\`*\[\]<>|&$~#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)", r"\\\g<0>", " ".join(text.split()))


def latex(text: str) -> str:
    return "".join(_LATEX.get(mark) or _for_pdflatex(mark) for mark in " ".join(text.split()))


def _for_pdflatex(mark: str) -> str:
    """It sets ASCII letters and those with a common accent, and stops at any other."""
    letter, *accents = list(unicodedata.normalize("NFD", mark))
    plain = letter.isascii() and letter.isprintable() and (not accents or ord(mark) < 0x100)
    return mark if plain or mark in "ßæøÆØ" else f"{{[}}U+{ord(mark):04X}{{]}}"
