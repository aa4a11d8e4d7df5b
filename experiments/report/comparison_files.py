"""A comparison's folder: its tables in each format, the plot of its gains, and its page."""

from pathlib import Path

from matplotlib.figure import Figure

from goodnoise.experiments.files import csv_text, write_text
from goodnoise.experiments.report.comparison import Findings
from goodnoise.experiments.report.labels import value_in_words
from goodnoise.experiments.report.page import embedded
from goodnoise.experiments.report.result import TEMPLATES
from goodnoise.experiments.report.style import COLOURS, drawing
from goodnoise.experiments.store.comparisons import read_comparison

_LOOKS = {"helps": (COLOURS[0], "o"), "harms": (COLOURS[1], "s"), "not shown": (COLOURS[-1], "D")}


def draw_comparison(folder: Path) -> Findings:
    """Write all the folder's other files from its `comparison.json`."""
    findings = Findings(read_comparison(folder))
    write_text(folder / "summary.csv", csv_text(findings.summary_rows()))
    write_text(folder / "runs.csv", csv_text(findings.run_rows()))
    with drawing(folder / "summary.png", findings.title, findings.protocol) as figure:
        _plot_gains(figure, findings)

    caption = f"{findings.sentence} {findings.caption}"
    as_a_result = {"spec": {"title": findings.title}, "caption": caption, "tables": [findings.table]}
    write_text(folder / "summary.tex", TEMPLATES.get_template("table.tex.jinja").render(result=as_a_result))
    plot = embedded(folder / "summary.png")
    for name, template in [("summary.md", "comparison.md.jinja"), ("index.html", "comparison.html.jinja")]:
        write_text(folder / name, TEMPLATES.get_template(template).render(findings=findings, plot=plot))
    return findings


def _plot_gains(figure: Figure, findings: Findings) -> None:
    rivals = findings.ranked[1:]
    figure.set_size_inches(6.5, 1.0 + 0.4 * len(rivals))
    axes = figure.add_subplot()
    axes.axvline(0, color="black", linewidth=0.8)
    for row, (_, standing) in enumerate(rivals):
        if standing:
            colour, marker = _LOOKS[standing.verdict]
            half = standing.high - standing.gain
            axes.errorbar(standing.gain, row, xerr=half, fmt=marker, color=colour, capsize=3, markersize=6)
        verdict = standing.verdict if standing else "diverged"
        axes.text(1.02, row, verdict, va="center", transform=axes.get_yaxis_transform())
    axes.set_yticks(
        range(len(rivals)), [value_in_words("regularizer", entry.regularizer) for entry, _ in rivals]
    )
    unit = findings.comparison.unit.removesuffix(" (%)").lower()
    change = "Fall" if findings.lower_is_better else "Rise"
    baseline = findings.result(findings.comparison.baseline).mean
    axes.set_xlabel(f"{change} in {unit} from the baseline's {baseline:.2f}% (points; right is better)")
    axes.set_ylim(len(rivals) - 0.5, -0.5)
    axes.grid(axis="x", alpha=0.3)
