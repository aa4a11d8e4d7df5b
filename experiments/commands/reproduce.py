"""`goodnoise reproduce`: which tables, variants and claims a command means, and in which order."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from goodnoise.experiments.commands.invocation import Invocation, exit_code
from goodnoise.experiments.commands.publishing import carry_out, recorded_in, redraw_folders
from goodnoise.experiments.config.command import Command
from goodnoise.experiments.config.composer import Composer
from goodnoise.experiments.config.schema import suggestion
from goodnoise.experiments.config.table import DEFAULT, FEWEST_SEEDS, Claim, load_table, selects, table_files
from goodnoise.experiments.console import say
from goodnoise.experiments.errors import UserError
from goodnoise.experiments.report.claim_checks import check_claims
from goodnoise.experiments.runs.launch import LaunchResult
from goodnoise.experiments.runs.pending import PendingRuns
from goodnoise.experiments.runs.planning import Plan, plan_table
from goodnoise.experiments.store.replanning import with_history
from goodnoise.experiments.store.rows import all_rows, indexed
from goodnoise.experiments.store.specs import read_spec, spec_name


@dataclass(frozen=True)
class _Selection:
    """The part of one table that a command asks for. With no claims, it asks for all the cells."""

    table: str
    variants: list[str]
    claims: list[str]


def main(invocation: Invocation) -> int:
    names, command, composer = invocation.names, invocation.command, invocation.composer
    selections, options = _selections(names, command, composer), command.options
    work = _Work(command, composer, one_table=len(selections) == 1)
    try:
        if options.max_time and ("all" in names or options.claim):
            work.cheapest_claims_first(selections)
            selections = [] if options.claim else selections
        for selection in selections:
            if not (work.launched.stopped or selection.table in work.failed):
                with work.going_on_after_a_failure(selection.table):
                    work.carry_out(selection.table, work.plans(selection))
    finally:
        if not options.dry_run:
            work.launched.failures += redraw_folders(work.folders, options, composer, only_outdated=True)
    return exit_code(work.launched)


def _selections(names: Sequence[str], command: Command, composer: Composer) -> list[_Selection]:
    """Every named table must have the variants and claims. `all` means the tables that have them."""
    known, options = list(table_files(composer.config_dir)), command.options
    if not names:
        raise UserError(f"name what to reproduce: all, {', '.join(known)}")
    selections: list[_Selection] = []
    offered: dict[str, list[str]] = {"variant": [], "claim": []}
    for name in known if "all" in names else dict.fromkeys(names):
        variants = load_table(name, options.budget, composer.config_dir).variants
        chosen = _among(options.variant or [DEFAULT], variants)
        forms = (load_table(name, options.budget, composer.config_dir, variant) for variant in chosen)
        ids = list(dict.fromkeys(claim.id for form in forms for claim in form.claims))
        if "all" not in names:
            _refuse_unknown(name, "variant", options.variant, variants)
            _refuse_unknown(name, "claim", options.claim, ids)
        offered = {"variant": offered["variant"] + variants, "claim": offered["claim"] + ids}
        claims = _among(options.claim, ids)
        if chosen and (claims or not options.claim):
            selections.append(_Selection(name, chosen, claims))
    for key, values in offered.items():
        _refuse_unknown("all", key, getattr(options, key), list(dict.fromkeys(values)))
    return selections


def _among(asked: Sequence[str], known: Sequence[str]) -> list[str]:
    return [name for name in known if name in asked or "all" in asked]


def _refuse_unknown(table: str, key: str, asked: Sequence[str], known: list[str]) -> None:
    for name in asked:
        if not _among([name], known):
            choice = f"Choose from {', '.join(known)}, or all." if known else f"It has no {key} at all."
            raise UserError(f"there is no {key}={name} in {table}.{suggestion(name, known)} {choice}")


@dataclass
class _Work:
    command: Command
    composer: Composer
    one_table: bool
    launched: LaunchResult = field(default_factory=LaunchResult)
    folders: set[Path] = field(default_factory=set)
    failed: set[str] = field(default_factory=set)
    _plans: dict[tuple[str, str], Plan] = field(default_factory=dict)

    @contextmanager
    def going_on_after_a_failure(self, table: str) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            if self.one_table:
                raise
            self.failed.add(table)
            self.launched.failures.append(f"{table}: {error}")

    def carry_out(self, name: str, plans: Sequence[Plan]) -> None:
        self.folders |= {plan.folder for plan in plans}
        launched = carry_out(name, [*plans, *self._outdated_variants(plans)], self.command, self.composer)
        self.launched = LaunchResult(self.launched.failures + launched.failures, launched.stopped)

    def _outdated_variants(self, plans: Sequence[Plan]) -> Iterator[Plan]:
        """Other readings whose saved plans an edit has overtaken. They are only redrawn."""
        spec, folder = plans[0].spec, plans[0].folder
        for variant in spec.table.variants:
            file = folder / f"{spec_name(spec.table_name, variant)}.plan.json"
            if file.exists() and all(plan.spec.variant != variant for plan in plans):
                plan = self._plan(spec.table_name, variant)
                if plan.folder == folder and with_history(plan.spec, folder) != read_spec(file):
                    yield replace(plan, chosen=[], claimed=[], seeds=[])

    def plans(self, selection: _Selection) -> list[Plan]:
        if not selection.claims:
            return [self._plan(selection.table, variant) for variant in selection.variants]
        plans = [plan for _, own in self._claims(selection) for plan in own]
        if not any(plan.chosen for plan in plans):
            raise UserError(f"the other overrides leave claim={','.join(selection.claims)} no cell to train")
        return plans

    def cheapest_claims_first(self, selections: Sequence[_Selection]) -> None:
        """Finish open claims one by one. Each makes those cheaper that share its runs.

        Claims that need no run come last, since redrawing them would take time from the training.
        """
        open_claims: dict[tuple[str, str], tuple[list[Plan], set[str]]] = {}
        seconds: dict[str, float] = {}
        recorded = recorded_in(indexed(all_rows(self.command.options.results_dir)))
        for selection in selections:
            with self.going_on_after_a_failure(selection.table):
                claims = dict(self._claims(selection))
                every = [plan for plans in claims.values() for plan in plans]
                seconds |= PendingRuns(every, self.command, self.composer, recorded).seconds
                for name, plans in claims.items():
                    open_claims[selection.table, name] = plans, {run.key for p in plans for run in p.runs()}

        def cost(claim: tuple[str, str]) -> float:
            return sum(seconds.get(key, 0) for key in open_claims[claim][1])

        while open_claims and not self.launched.stopped:
            table, name = claim = min(open_claims, key=lambda claim: cost(claim) or math.inf)
            plans, keys = open_claims[claim]
            if table not in self.failed and (cost(claim) or self.command.options.claim):
                with self.going_on_after_a_failure(table):
                    say()
                    self.carry_out(f"{table}, {name}", plans)
                    seconds = {key: each for key, each in seconds.items() if key not in keys}
            del open_claims[claim]

    def _claims(self, selection: _Selection) -> Iterator[tuple[str, list[Plan]]]:
        """The selected claims, or else all, under each selected variant: a name and plans for each."""
        for variant in selection.variants:
            plan = self._plan(selection.table, variant)
            for claim in plan.spec.table.claims:
                if claim.id in selection.claims or not selection.claims:
                    name = f"claim {claim.id}" + f" under {variant}" * (variant != DEFAULT)
                    yield name, self._for_claim(claim, plan)

    def _for_claim(self, claim: Claim, plan: Plan) -> list[Plan]:
        def is_higher(axes: Mapping[str, str]) -> bool:
            return any(selects(selector, axes) for selector in claim.higher)

        seeds = self._seeds(claim, plan)
        others = (self._plan(plan.spec.table_name, variant) for variant in claim.best_higher_of)
        return [plan.narrowed(claim.uses, seeds), *(other.narrowed(is_higher, seeds) for other in others)]

    def _seeds(self, claim: Claim, plan: Plan) -> Sequence[int]:
        """The claim's own. A command may name some of them, to share the work between machines."""
        if not self.command.names_seeds:
            return range(claim.seeds or max(len(plan.seeds), FEWEST_SEEDS * bool(self.command.options.claim)))
        if not claim.seeds:
            return plan.seeds
        named = self.command.seeds(1)
        if self.command.options.claim and max(named) >= claim.seeds:
            raise UserError(
                f"the claim {claim.id} is judged on the seeds 0 to {claim.seeds - 1} alone, so seed "
                f"{max(named)} would add nothing to it. Leave out seed and seeds to train just those."
            )
        return [seed for seed in named if seed < claim.seeds]

    def _plan(self, table: str, variant: str) -> Plan:
        if (table, variant) not in self._plans:
            plan = plan_table(table, self.command, self.composer, variant)
            check_claims(plan.spec, plan.spec if variant == DEFAULT else self._plan(table, DEFAULT).spec)
            self._plans[table, variant] = plan
        return self._plans[table, variant]
