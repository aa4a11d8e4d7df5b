"""The docs' examples run: `python` blocks, `sh` blocks at the smoke budget, and files named above a block."""

import re
import shlex
from pathlib import Path

import pytest

from tests.conftest import ROOT, TINY, rows, run_folders, write

BLOCK = re.compile(r"(?:^`([^`\n]+)`:\n)?^```(\w+)\n(.*?)^```", re.M | re.S)


def blocks(page):
    return BLOCK.findall((ROOT / "docs" / page).read_text(encoding="utf-8"))


def write_files(page):
    for file, _, text in blocks(page):
        if file:
            write(file, text)


def follow(page, goodnoise):
    """Returns how many examples ran."""
    names, ran = {}, 0
    for file, language, text in blocks(page):
        if file:
            write(file, text)
        elif language == "python":
            exec(text, names)
            ran += 1
        elif language == "sh":
            for line in text.splitlines():
                goodnoise(*shlex.split(line, comments=True)[1:], *TINY)
                ran += 1
    return ran


@pytest.mark.parametrize("page", ["layer.md", "pi-noise.md", "configuration.md", "regularizers.md"])
def test_examples(page, goodnoise):
    assert follow(page, goodnoise) >= 3


def test_a_users_own_model_regularizers_and_metric(goodnoise):
    assert follow("extending.md", goodnoise) >= 6
    assert len(run_folders()) >= 8


def test_a_users_own_table(goodnoise):
    assert follow("tables.md", goodnoise) == 2
    assert [row["n"] for row in rows("results/smoke/rivals.csv")] == ["3"] * 5
    assert "rivals" in Path("results/smoke/claims.csv").read_text(encoding="utf-8")

    table = Path("results/smoke/rivals.csv").read_bytes()
    Path("results/smoke/rivals.csv").unlink()
    goodnoise("report")  # without --config-dir
    assert Path("results/smoke/rivals.csv").read_bytes() == table
    assert len(run_folders()) > 15


def test_links_between_the_docs_resolve():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name} links to {file}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
                assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_readmes_numbers_are_the_published_ones():
    readme, published, speeds = (
        (ROOT / name).read_text(encoding="utf-8")
        for name in ("README.md", "results/published/paper/README.md", "docs/performance.md")
    )
    verdicts = re.findall(r"^\| (?:pi-)?(?:table|figure)\d .*", readme, re.M)
    ratios = re.findall(r"\b\d+\.\dx\b", readme)
    assert verdicts
    assert ratios
    assert set(verdicts) <= set(published.splitlines())
    assert all(f"**{ratio}**" in speeds for ratio in ratios)
