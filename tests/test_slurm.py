"""On a real Slurm of one node, which listens on the loopback interface and lives in a temporary folder."""

import getpass
import os
import socket
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.conftest import rows, run_folders, same_runs
from tests.processes import started, wait_until
from tests.test_faults import write_fragile_model

pytestmark = pytest.mark.slurm

SMALL = ("budget=smoke", "threads=1", "device=cpu")
SLURM = (
    "hydra/launcher=slurm",
    *(f"hydra.launcher.{s}" for s in ("gpus_per_node=null", "cpus_per_task=1", "mem_gb=1")),
)
TABLE = ("reproduce", "table5", "test_noise.level=0.3", *SMALL)

CONFIG = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={home}/munge.socket
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
NodeName={host} NodeAddr=127.0.0.1 CPUs=4 RealMemory=16000
PartitionName=all Nodes={host} Default=YES MaxTime=INFINITE
"""


def slurm(*words):
    return subprocess.run(words, capture_output=True, text=True).stdout.strip()


def free_ports():
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        return first.getsockname()[1], second.getsockname()[1]


@pytest.fixture(scope="module", autouse=True)
def _cluster():
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.setenv("SLURM_CONF", str(home / "slurm.conf"))
        patch.setenv("PATH", f"{os.environ['PATH']}:/usr/sbin")
        host = socket.gethostname().partition(".")[0]
        (home / "slurm.conf").write_text(
            CONFIG.format(host=host, ports=free_ports(), user=getpass.getuser(), home=home)
        )
        for name in ("state", "spool"):
            (home / name).mkdir()
        home.chmod(0o755)

        def daemon(*words):
            stack.callback(stack.enter_context(subprocess.Popen(words)).terminate)

        subprocess.run(["mungekey", f"--keyfile={home}/munge.key"], check=True)
        files = (f"--{kind}-file={home}/munge.{kind}" for kind in ("key", "pid", "seed"))
        daemon("munged", "--foreground", "--force", f"--socket={home}/munge.socket", *files)
        wait_until((home / "munge.socket").exists)
        daemon("slurmctld", "-D")
        daemon("slurmd", "-D")
        wait_until(lambda: slurm("sinfo", "-h", "-o", "%T") == "idle", 60)
        yield
        slurm("scancel", "--signal=KILL", "--full", "--partition=all")
        slurm("scancel", "--partition=all")
        wait_until(lambda: not slurm("squeue", "-h"), 60)


@pytest.fixture(autouse=True)
def _a_job_for_each_run(monkeypatch):
    monkeypatch.setattr("goodnoise.experiments.runs.launch._SHORTEST_CLUSTER_JOB", 0)


def test_a_table_equals_the_local_one(goodnoise):
    goodnoise(*TABLE, *SLURM)
    assert len(list(Path("runs/.slurm").glob("*/*_log.out"))) == 4
    goodnoise(*TABLE, "jobs=1", "runs_dir=local", "results_dir=local")
    assert same_runs("local", "runs")
    assert rows("results/smoke/table5.csv") == rows("local/smoke/table5.csv")


def test_a_requeued_job_goes_on_from_its_checkpoint(goodnoise):
    train = ("train", *SMALL, "recipe.steps=4000", "regularizer=patchshuffle")
    with started(*train, *SLURM) as command:
        wait_until(lambda: any(file.stat().st_size > 60 for file in Path("runs").rglob("*.events")))
        job = slurm("squeue", "-h", "-o", "%i", "-t", "RUNNING")
        slurm("scancel", "--signal=USR2", job)  # as at the time limit
        wait_until(lambda: slurm("squeue", "-h", "-o", "%T", "-j", job) == "PENDING")
        assert list(Path("runs").glob("*/checkpoint.pt"))
        # It would wait two minutes. In the second of its kill, the node would refuse it.
        slurm("scontrol", "update", f"JobId={job}", "StartTime=now+5")
        output, _ = command.communicate(timeout=400)
    assert command.returncode == 0, output
    assert "goes on from step" in output
    goodnoise(*train, "runs_dir=local")
    assert same_runs("local", "runs")


def test_one_failing_job_leaves_the_rest(goodnoise):
    sweep = (
        "train",
        "-m",
        *SMALL,
        *SLURM,
        *write_fragile_model(),
        "model.fault=raises,never,exits",
        "name=s",
    )
    assert "out of luck" in goodnoise(*sweep, code=1).err
    assert [line["n"] for line in rows("results/sweeps/s/summary.csv")] == ["0", "1", "0"]


def test_jobs_outlive_the_command_and_nothing_is_trained_twice(goodnoise):
    wait_until(lambda: not slurm("squeue", "-h"))
    with started(*TABLE, *SLURM):
        wait_until(lambda: slurm("squeue", "-h"))
    assert not rows("results/smoke/table5.runs.csv")
    wait_until(lambda: not slurm("squeue", "-h"))
    assert len(run_folders()) == 4
    goodnoise("report")
    assert [cell["n"] for cell in rows("results/smoke/table5.csv")].count("1") == 4
    assert "(4 done, 0 to do)" in goodnoise(*TABLE, *SLURM).out


def test_missing_data_is_found_before_submitting(goodnoise):
    assert "is missing" in goodnoise("reproduce", "table5", *SLURM, code=1).err
    assert not Path("runs").exists()
