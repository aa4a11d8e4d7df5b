"""How a submitit job ends when it has saved and stopped before its last run: requeued, or for good.

Slurm sends the same SIGTERM for a preemption and for `scancel`, so the job asks Slurm which it was.
It must not simply return, since submitit would log a success and the waiting command would stop waiting.
"""

import os
import pickle
import signal
import subprocess
import sys
from typing import NoReturn

from hydra.core.utils import JobReturn, JobStatus

from goodnoise.experiments.errors import UserError
from goodnoise.experiments.files import replacing
from goodnoise.experiments.signals import SLURM_WARNING, STOPS


def in_submitit_job() -> bool:
    return "SUBMITIT_EXECUTOR" in os.environ


def end_stopped_job(stop_signal: int | None, out_of_time: bool, unfinished: str) -> NoReturn:
    """Leave the process. `unfinished` counts the runs that are left, as in "2 runs"."""
    submitits_requeue = signal.getsignal(SLURM_WARNING)
    assert callable(submitits_requeue)
    # Slurm repeats its signals, and sends more for a requeue. `squeue` and `scontrol` inherit this too.
    for number in (*STOPS, SLURM_WARNING):
        signal.signal(number, signal.SIG_IGN)
    if out_of_time:
        _end_for_good(f"A job stopped for max_time, with {unfinished} unfinished.")

    reason = "It was cancelled."
    try:
        should_requeue = stop_signal == SLURM_WARNING
        if os.environ["SUBMITIT_EXECUTOR"] == "slurm" and stop_signal in (signal.SIGTERM, SLURM_WARNING):
            running, preempted, requeued = _ask_slurm()
            if requeued:
                sys.exit(f"Slurm has requeued this job, with {unfinished} unfinished.")
            # In a preemption's grace time the job still runs, and Slurm would not requeue it once it exits.
            should_requeue = running or preempted
        if should_requeue:
            submitits_requeue(SLURM_WARNING, None)  # exits, unless it fails
    except Exception as error:
        reason = f"It could not be requeued: {error}"
    _end_for_good(f"A job stopped with {unfinished} unfinished. {reason}")


def _ask_slurm() -> tuple[bool, bool, bool]:
    """Whether this job is still running, was preempted, and is requeued already."""
    import submitit  # an optional dependency

    job, fields = submitit.JobEnvironment().job_id, "State,PreemptTime,RestartCnt"
    squeue = ["squeue", "--noheader", "--states=all", f"--jobs={job}", f"--Format={fields}"]
    # A user's own time format could have spaces, and their default filters could hide the job.
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("SQUEUE_", "SLURM_TIME_FORMAT"))}
    state, preempt_time, restarts = subprocess.check_output(squeue, text=True, env=environment).split()
    earlier_restarts = int(os.environ.get("SLURM_RESTART_COUNT", 0))
    return state == "RUNNING", preempt_time != "N/A", int(restarts) > earlier_restarts


def _end_for_good(message: str) -> NoReturn:
    """Hand the command a failed Hydra job. An error of submitit's would end its wait for the other jobs."""
    import submitit

    failure = JobReturn(overrides=[], status=JobStatus.FAILED)
    failure.return_value = UserError(message)
    with replacing(submitit.JobEnvironment().paths.result_pickle) as file:
        pickle.dump(("success", failure), file)  # submitit's word for a job that has a value
    sys.exit(message)
