"""The page that the template makes of the published results, in headless Chromium."""

import html
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from goodnoise.experiments.report.claims import overall
from goodnoise.experiments.report.overview import write_overview
from goodnoise.experiments.report.page import write_page
from tests.conftest import ROOT, rows, write

PUBLISHED = ROOT / "results/published/paper"

# A window cannot be as narrow as a phone, so the page is shown in frames.
FRAMES = """
<iframe width=375 src="index.html"></iframe><iframe width=1280 src="index.html"></iframe>
<script>
onload = () => { document.body.textContent = JSON.stringify([0, 1].map(i => frames[i].document).map(page => ({
  overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
  images: [...page.images].map(image => image.naturalWidth),
  verdicts: [...page.querySelectorAll(".verdict")].map(cell => cell.innerText.split(":")[0]),
  lost: [...page.links].filter(link => !page.getElementById(link.hash.slice(1))).length,
}))) };
</script>
"""


pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")


def narrow_and_wide(file, tmp_path):
    shutil.copy(file, "index.html")
    flags = [
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--no-first-run",
        "--disable-background-networking",
    ]
    flags += [
        "--disable-component-update",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        "--allow-file-access-from-files",
    ]
    address = write(tmp_path / "frames.html", FRAMES).as_uri()
    command = ["chromium", *flags, f"--user-data-dir={tmp_path}/profile", "--dump-dom", address]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    return json.loads(html.unescape(re.search(r"<body>(.*?)</body>", dom, re.S)[1]))


def test_the_overview_fits_narrow_and_wide_screens(tmp_path):
    root = Path(shutil.copytree(PUBLISHED.parent, "results", ignore=shutil.ignore_patterns("overview.*")))
    write_overview(root)
    for page in narrow_and_wide(root / "overview.html", tmp_path):
        assert page["overflow"] == 0
        assert page["images"][0] > 0
        assert {"holds", "not run"} < set(page["verdicts"])


def test_the_page_stands_alone_and_fits_narrow_and_wide_screens(tmp_path):
    folder = Path(
        shutil.copytree(PUBLISHED, "paper", ignore=shutil.ignore_patterns("index.html", "claims.csv"))
    )
    write_page(folder)
    claims = {}
    for claim in rows(folder / "claims.csv"):
        claims.setdefault((claim["table"], claim["id"]), []).append(claim["verdict"])
    for page in narrow_and_wide(folder / "index.html", tmp_path):
        assert (page["overflow"], page["lost"]) == (0, 0)
        assert len(page["images"]) == len(list(PUBLISHED.glob("*.png")))
        assert min(page["images"]) > 0
        assert sorted(page["verdicts"]) == sorted(overall(each).split(":")[0] for each in claims.values())
