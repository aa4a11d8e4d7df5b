"""The process behind `python_api.train`. It writes how the run ended into a file."""

import json
import os
import signal
import sys
import threading
from collections.abc import Sequence
from pathlib import Path

from goodnoise.experiments.config.command import read_command
from goodnoise.experiments.config.composer import composing
from goodnoise.experiments.errors import UserError
from goodnoise.experiments.runs.pending import PendingRuns
from goodnoise.experiments.runs.planning import plan_sweep
from goodnoise.experiments.signals import STOPS, handling, stopping_at

_ONLY_FOR_COMMANDS = ("variant", "claim", "trials", "suite", "name", "dry_run")
_SAVED = "The work so far is saved, and the same call goes on from there."


def main(answer_file: str, config_dir: str, *overrides: str) -> None:
    threading.Thread(target=_stop_with_the_caller, daemon=True).start()
    try:
        with handling(STOPS, signal.default_int_handler):
            answer = _carry_out(overrides, Path(config_dir) if config_dir else None)
    except (UserError, OSError) as error:
        answer = "refused", str(error)
    except KeyboardInterrupt:
        answer = "stopped", _SAVED
    Path(answer_file).write_text(json.dumps(answer), encoding="utf-8")


def _carry_out(overrides: Sequence[str], config_dir: Path | None) -> tuple[str, str]:
    with composing(config_dir) as composer:
        command = read_command(overrides, composer)
        options = command.options
        if unused := [key for key in _ONLY_FOR_COMMANDS if getattr(options, key)]:
            raise UserError(f"train() has no use for {unused[0]}, which is for the goodnoise command")
        if len(command.seeds(1)) > 1 or any(len(values) > 1 for values in command.overrides.values()):
            raise UserError("train() makes one run. Call it once for each value or seed.")
        with stopping_at(options.stop_time) as out_of_time:
            try:
                pending = PendingRuns([plan_sweep(command, composer)], command, composer, recorded=())
                pending.fetch_data()
                launched = pending.launch()
                if launched.stopped:
                    raise KeyboardInterrupt
            except KeyboardInterrupt:
                if not out_of_time.is_set():
                    raise
                return "failed", f"the run stopped for max_time. {_SAVED}"
    if launched.failures:
        return "failed", f"the run failed: {launched.failures[0]}"
    return "over", str(options.runs_dir / pending.runs[0].key)


def _stop_with_the_caller() -> None:
    """The standard input ends when the caller is interrupted, or dies."""
    os.read(0, 1)
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)


if __name__ == "__main__":
    main(*sys.argv[1:])
