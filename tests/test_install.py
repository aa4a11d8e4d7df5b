"""The package as users get it, run from an empty folder. It borrows this environment's dependencies."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from goodnoise.experiments.config.table import table_files
from tests.conftest import ROOT, rows, write

pytestmark = pytest.mark.install


def run(*words, cwd=None):
    done = subprocess.run(list(map(str, words)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_it_installs_whole_and_runs_a_table(route, tmp_path):
    tracked = run("git", "ls-files", cwd=ROOT).splitlines()
    for name in tracked:
        shutil.copyfile(ROOT / name, write(f"source/{name}", ""))
    if route == "wheel":
        run(sys.executable, "-m", "build", "--no-isolation", "source")
        (wanted,) = Path("source/dist").glob("*.whl")
    else:
        for words in (
            ["init"],
            ["add", "."],
            ["-c", "user.name=test", "-c", "user.email=", "commit", "-m", "All"],
        ):
            run("git", *words, cwd="source")
        wanted = f"git+file://{tmp_path}/source"

    venv.create("env")
    (packages,) = tmp_path.glob("env/lib/*/site-packages")
    write(packages / "borrowed.pth", sysconfig.get_path("purelib"))
    run(
        "env/bin/python",
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-build-isolation",
        "--ignore-installed",
        wanted,
    )
    shipped = [
        name for name in tracked if name.startswith(("conf/", "experiments/", "models/", "regularizers/"))
    ]
    assert [name for name in shipped if not (packages / "goodnoise" / name).exists()] == []

    write("empty/models.py", "raise SystemExit('the package must not import a module of this name')")
    command = tmp_path / "env/bin/goodnoise"
    run(command, "reproduce", "table5", "budget=smoke", "jobs=2", cwd="empty")
    assert all(cell["mean"] for cell in rows("empty/results/smoke/table5.csv"))
    commit = run("git", "rev-parse", "--short=12", "HEAD", cwd="source").strip() if route == "git" else ""
    assert rows("empty/results/smoke/table5.runs.csv")[0]["commit"] == commit
    if route == "wheel":
        planned = run(command, "reproduce", "all", "budget=smoke", "dry_run=true", cwd="empty")
        assert all(f"{name}: " in planned for name in table_files())
