"""The `goodnoise` command: its arguments, and how it ends."""

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

from goodnoise.experiments.errors import UserError
from goodnoise.experiments.openmp import brief_spinning

_HELP = """\
Regenerate the tables and figures of PatchShuffle Regularization and Positive-incentive Noise.

commands:
  train [-m] [key=value ...]       one run; with -m, a sweep over key=a,b,c and its summary
  reproduce NAME [key=value ...]   one table or figure, or `all`; variant= and claim= choose within it
  compare [key=value ...]          which regularizer helps on your data, each tuned alike
  evaluate [RUN] [key=value ...]   more metrics and corruptions on finished runs; trains nothing
  report                           redraw everything from what has finished; trains nothing
  runs [--csv] [key=value ...]     list the stored runs, by their settings and state=...
  data [NAME ...]                  download and verify data sets; all of them by default
"""

_EXAMPLES = """\
examples:
  goodnoise train dataset=mnist5k recipe.steps=500 regularizer=patchshuffle
  goodnoise train -m regularizer=none,patchshuffle regularizer.epsilon=0.05,0.1 seed=0,1,2
  goodnoise reproduce table5 budget=quick
  goodnoise reproduce table4 budget=quick claim=headline variant=all max_time=25m
  goodnoise reproduce table1 dry_run=true
  goodnoise compare dataset=folder dataset.path=pets model=timm regularizer=patchshuffle,mixup
  goodnoise evaluate regularizer=none,patchshuffle suite=corruptions

names and groups:
"""


def main(argv: Sequence[str] | None = None) -> int:
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]  # for terminals that have no ε
    arguments = _arguments(argv)
    os.environ.update(brief_spinning())
    from goodnoise.experiments.commands import dispatch  # only now, so that --help is quick
    from goodnoise.experiments.signals import handling

    try:
        with handling([signal.SIGTERM], signal.default_int_handler):
            _name_edited_files(arguments)
            return dispatch.run(arguments)
    except KeyboardInterrupt:
        print("\nStopped. Finished runs are kept, and the same command goes on from here.", file=sys.stderr)
        return 130
    except BrokenPipeError:  # as in `goodnoise runs | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (UserError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1


def _name_edited_files(arguments: argparse.Namespace) -> None:
    from goodnoise.experiments.config.source import edited_files

    makes_keys = arguments.command not in ("runs", "data") and not (arguments.cfg or arguments.info)
    if makes_keys and (files := edited_files()):
        print(
            f"Edited: {', '.join(files)}. Runs that use edited source get keys of their own; "
            "if no result changes, `make same-results` keeps the old ones.",
            file=sys.stderr,
        )


def _arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = _parser()
    arguments = parser.parse_intermixed_args(argv)
    if (arguments.resolve or arguments.package) and not arguments.cfg:
        parser.error("--resolve and --package need --cfg")
    if arguments.csv and arguments.command != "runs":
        parser.error("--csv is a flag of runs")
    return arguments


def _parser() -> argparse.ArgumentParser:
    conf = Path(__file__).parents[1] / "conf"
    groups = ("table", "budget", "dataset", "model", "recipe", "regularizer", "noise", "test_noise")
    choices = (f"  {g}: {' '.join(sorted(f.stem for f in (conf / g).glob('*.yaml')))}" for g in groups)
    parser = argparse.ArgumentParser(
        "goodnoise",
        usage="goodnoise COMMAND [NAME] [key=value ...]",
        description=_HELP,
        epilog=_EXAMPLES + "\n".join(choices),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    commands = ["train", "reproduce", "compare", "evaluate", "report", "runs", "data"]
    parser.add_argument("command", choices=commands, metavar="COMMAND", help=argparse.SUPPRESS)
    parser.add_argument("words", nargs="*", default=[], help=argparse.SUPPRESS)
    parser.add_argument("-m", "--multirun", action="store_true", help="sweep")
    parser.add_argument(
        "-cd", "--config-dir", type=Path, metavar="DIR", help="a folder of your own YAML files"
    )
    parser.add_argument("--csv", action="store_true", help="with runs: print CSV")
    parser.add_argument("--version", action="version", version=f"goodnoise {metadata.version('goodnoise')}")
    questions = parser.add_mutually_exclusive_group()
    questions.add_argument("-c", "--cfg", choices=["job", "hydra", "all"], help="print the config, and stop")
    parser.add_argument("--resolve", action="store_true", help="with --cfg: fill in interpolations")
    parser.add_argument("-p", "--package", metavar="KEY", help="with --cfg: only this part")
    topics = ["all", "config", "defaults", "defaults-tree", "plugins", "searchpath"]
    questions.add_argument(
        "-i", "--info", nargs="?", const="all", choices=topics, metavar="WHAT", help="Hydra's own diagnostics"
    )
    return parser
