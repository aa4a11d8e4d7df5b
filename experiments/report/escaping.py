"""Users' text stays text in Markdown and LaTeX. Jinja does the same for HTML."""

import re
import unicodedata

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
