"""Which of a sheet's formulas become rules: those that give the values which their cells hold."""

from collections.abc import Mapping
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

import numpy as np

from manylayer.errors import InputError, quietly, warn
from manylayer.language.evaluation import Scope
from manylayer.language.nodes import Expr, needs, parents
from manylayer.language.noise import float_noise
from manylayer.language.types import check_rule
from manylayer.learning.knowledge import Knowledge
from manylayer.model.concept import Allowance
from manylayer.model.values import agree
from manylayer.tables.addresses import SheetFormula, usual_formula
from manylayer.tables.column import Field, Mask
from manylayer.tables.table import Table
from manylayer.words import clipped, printable

STALE = 0.02
"""The share of a formula's own cells that may differ from it, as when they were not calculated."""

OVERWRITTEN = 0.1
"""The share of a column that may differ from its formula. Beyond it, the search may do better."""


def sheet_rules(table: Table, fields: Mapping[str, Field]) -> dict[str, Expr | str]:
    """For each column that has a usual formula, that formula as a rule, or why it is none."""
    usual: dict[str, tuple[SheetFormula, Mask]] = {}
    for name in fields:
        site = table.stored(name).site
        if site and (formula := usual_formula(formulas := site.formulas())):
            own = np.array([one is not None and one.pattern == formula.pattern for one in formulas])
            usual[name] = formula, own[table.places]
    if not usual:
        return {}
    with quietly():  # the columns have been read once already
        scope = Scope(table.rows, map(table.read_as, fields.values()))
    return {name: _rule(table, fields, scope, name, *usual[name]) for name in usual}


def with_sheet_rules(
    knowledge: Knowledge, found: Mapping[str, Expr | str], targets: list[str]
) -> Knowledge:
    """The knowledge, with those of the sheet's rules that the user's settings leave room for."""
    rules = dict(knowledge.rules)
    for name, rule in found.items():
        if name in rules or name in knowledge.inputs or (targets and name not in targets):
            continue
        if isinstance(rule, str):
            warn(f"The formula of column {name!r} is not taken as its rule: {rule}.")
        elif knowledge.allows(name, {*parents(rule)}) and _is_acyclic(
            knowledge, rules | {name: rule}
        ):
            rules[name] = rule
    return replace(knowledge, rules=rules, from_sheet=rules.keys() - knowledge.rules.keys())


def _rule(
    table: Table,
    fields: Mapping[str, Field],
    scope: Scope,
    name: str,
    formula: SheetFormula,
    own: Mask,
) -> Expr | str:
    """`own` tells which of the column's cells hold the formula."""
    # The tokenizer is slow to import, and most tables have no formulas.
    from manylayer.training.formulas.references import References
    from manylayer.training.formulas.syntax import Untranslatable
    from manylayer.training.formulas.translation import Translator

    sites = {n: site for n in table.names if (site := table.stored(n).site)}
    references = References(sites, unused=sites.keys() - fields.keys())
    gappy = {name for name, values in scope.values.items() if np.isnan(values).any()}
    shown, actual = printable(clipped(f"={formula.text}", 80)), scope.values[name]
    known, tried = ~np.isnan(actual), dict[Expr, Mask]()
    try:
        for blanks in ((), gappy | {name}):
            translator = Translator(references, fields, references.site.sheet, formula.row, blanks)
            rule = translator.rule(formula.text, fields[name])
            check_rule(rule, fields[name], fields)
            allowance = Allowance.of(fields[name], 0.0, float_noise(rule, scope))
            tried[rule] = known & ~agree(actual, scope.evaluate(rule), allowance)
    except Untranslatable as error:
        return f"{shown} uses {printable(clipped(str(error), 80))}, which no rule can"
    except InputError:
        return f"{shown} mixes kinds of value or nests deeper than a rule can"
    rule = min(tried, key=lambda one: np.count_nonzero(tried[one] & own))
    misses = tried[rule]
    if not parents(rule) and len(np.unique(actual[known])) < 2:
        return f"{shown} is the same on every row"
    stale, overwritten = np.count_nonzero(misses & own), np.count_nonzero(misses & ~own)
    if stale > STALE * own.sum() or overwritten > max(1, OVERWRITTEN * known.sum()):
        return f"{shown} gives other values on {misses.sum():,} of {known.sum():,} rows"
    return rule


def _is_acyclic(knowledge: Knowledge, rules: Mapping[str, Expr]) -> bool:
    try:
        TopologicalSorter(
            {**knowledge.required, **{n: needs(r) for n, r in rules.items()}}
        ).prepare()
    except CycleError:
        return False
    return True
