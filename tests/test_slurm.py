"""On a real Slurm of one node, which listens on the loopback interface and lives in a temporary folder."""

import getpass
import os
import socket
import subprocess
import tempfile
import time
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
ENDLESS = ("train", *SMALL, *SLURM, "recipe.steps=10000000")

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
JobRequeue=0
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
NodeName={host} NodeAddr=127.0.0.1 CPUs=4 RealMemory=16000
PartitionName=all Nodes={host} Default=YES MaxTime=INFINITE
PartitionName=graceful Nodes={host} GraceTime=300
PartitionName=cancelling Nodes={host} PreemptMode=CANCEL
PartitionName=urgent Nodes={host} PriorityTier=2
"""


def slurm(*words):
    return subprocess.run(words, capture_output=True, text=True).stdout.strip()


def free_ports():
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        return first.getsockname()[1], second.getsockname()[1]


def state(job):
    return slurm("squeue", "-h", "-t", "all", "-o", "%T", "-j", job)


def logged(pattern):
    return "".join(file.read_text() for file in Path("runs").rglob(pattern))


def training_job():
    """Waits until the only job reports further steps, and returns its id."""
    reports = logged("*.events").count("progress")
    wait_until(lambda: logged("*.events").count("progress") >= reports + 2)
    return slurm("squeue", "-h", "-o", "%i", "-t", "RUNNING")


def restart_when_requeued(job):
    wait_until(lambda: state(job) == "PENDING", 60)
    assert list(Path("runs").glob("*/checkpoint.pt"))
    # It would wait two minutes. In the second of its kill, the node would refuse it.
    slurm("scontrol", "update", f"JobId={job}", "StartTime=now+3")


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


@pytest.fixture(autouse=True)
def _no_job_left_behind():
    yield
    for job in slurm("squeue", "-h", "-o", "%i").split():
        slurm("scancel", job)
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
        job = training_job()
        slurm("scancel", "--signal=USR2", job)  # as at the time limit
        restart_when_requeued(job)
        output, _ = command.communicate(timeout=400)
    assert command.returncode == 0, output
    assert "goes on from step" in output
    goodnoise(*train, "runs_dir=local")
    assert same_runs("local", "runs")


@pytest.mark.parametrize("partition", ["all", "graceful", "cancelling"])
def test_a_preempted_job_is_requeued_and_a_cancelled_one_is_not(partition):
    with started(*ENDLESS, f"hydra.launcher.partition={partition}") as command:
        job = training_job()
        slurm("sbatch", "--partition=urgent", "--cpus-per-task=4", "--mem=10", "--wrap=true")
        restart_when_requeued(job)
        assert not list(Path("runs").rglob("*_result.pkl"))
        assert training_job() == job
        assert command.poll() is None

        (checkpoint,) = Path("runs").glob("*/checkpoint.pt")
        at_preemption = checkpoint.read_bytes()
        slurm("scancel", job)
        output, _ = command.communicate(timeout=60)
    assert command.returncode == 1
    assert "goes on from step" in output
    assert "It was cancelled" in output
    assert checkpoint.read_bytes() != at_preemption
    wait_until(lambda: state(job) == "CANCELLED", 60)
    assert "success" not in logged("*_log.*")


def test_max_time_stops_running_and_waiting_jobs_for_good():
    """One job runs at a time, so the second starts only when the time is up."""
    limit, start = 60, time.monotonic()
    sweep = (*ENDLESS, "-m", "seed=0,1", "hydra.launcher.array_parallelism=1", f"max_time={limit}s")
    with started(*sweep) as command:
        job = training_job()
        output, _ = command.communicate(timeout=limit)
    wait_until(lambda: state(job) == "FAILED", 60)
    assert time.monotonic() - start < limit
    assert command.returncode == 0, output
    assert "Stopped for max_time" in output
    wait_until(lambda: not slurm("squeue", "-h"), 60)
    assert len(list(Path("runs").glob("*/checkpoint.pt"))) == 1
    assert logged("*_log.err").count("stopped for max_time") == 2
    assert "success" not in logged("*_log.*")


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
