"""The page for all budgets."""

import re
import shutil
from collections import Counter
from pathlib import Path

from goodnoise.experiments.report import overview
from tests.conftest import ROOT, rows


def test_the_answer_counts_the_verdicts_and_a_smaller_budget_never_replaces_one(monkeypatch):
    monkeypatch.setattr(overview, "plot_claims", lambda file, *_: file.touch())
    root = Path(shutil.copytree(ROOT / "results/published", "results"))
    overview.write_overview(root)
    page = (root / "overview.md").read_text(encoding="utf-8")
    answer = page.splitlines()[2]

    given = {}
    for row in rows(root / "paper/claims.csv"):
        assert f"| {row['claim']} | paper |" in page
        if not row["claim"].startswith("Control"):
            given.setdefault((row["table"], row["id"]), set()).update({row["verdict"]} - {"not run"})
    counts = Counter("+".join(verdicts) for verdicts in given.values())
    at_their_protocol = " ".join(re.findall(r"at its own protocol, (.*?)\)\.", answer))
    for verdict, words in [("", "ha\\w+ not been run"), ("holds", "hold"), ("reversed", r"\w+ reversed")]:
        assert sum(map(int, re.findall(rf"(\d+) {words}", at_their_protocol))) == counts[verdict] > 0

    shutil.rmtree(root / "paper")
    overview.write_overview(root)
    page = (root / "overview.md").read_text(encoding="utf-8")
    assert set(re.findall(r"\| paper \|[^|]*\| ([^|]*) \|", page)) == {"not run"}
    assert "| quick |" in page
