"""What a formula changes in a fit: which columns are read, and what the schema makes of them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from math import prod

import numpy as np

from logitry.arrays import Floats
from logitry.errors import InputError, Notice, listing, suggestion
from logitry.tables.cells import LevelIndex, as_numbers
from logitry.tables.encoding import Encoder
from logitry.tables.formula.calls import Call
from logitry.tables.formula.design import Inputs
from logitry.tables.formula.expressions import Expression
from logitry.tables.formula.knots import learn_basis
from logitry.tables.formula.parsing import ParsedFormula, columns_in, parse
from logitry.tables.formula.quantiles import Sample
from logitry.tables.formula.terms import Formula, Product, Variable
from logitry.tables.records import Records, Roles
from logitry.tables.schema import ColumnOptions, Schema, level_term
from logitry.tables.source import Source, name_key
from logitry.tables.survey import learn_schema, reference_levels
from logitry.tables.table import Table

MOST_COLUMNS = 1_000_000


def formula_roles(text: str, roles: Roles) -> Roles:
    """The roles, with the target and the offset that the formula names."""
    parsed = parse(text)
    if isinstance(roles.y, str) and parsed.target not in (None, roles.y):
        raise InputError(
            f"The formula's target is {parsed.target!r}, but {roles.y!r} was given. Name just one."
        )
    if parsed.offset is not None:
        is_same = isinstance(roles.offset, str) and roles.offset == parsed.offset
        if roles.offset is not None and not is_same:
            raise InputError("The formula has an offset, and `offset` gives another. Keep one.")
        roles = roles._replace(offset=parsed.offset)
    if roles.y is None and parsed.target is None:
        raise InputError('No target is named. Give the labels, or start the formula with "y ~".')
    return roles._replace(y=parsed.target) if roles.y is None else roles


def formula_options(options: ColumnOptions, roles: Roles) -> ColumnOptions:
    """The options, changed to read just the columns that the formula needs."""
    parsed = parse(options.formula)
    if clash := sorted(set(parsed.needed) & {*roles.columns, *options.ignore, parsed.target}):
        raise InputError(
            f"{listing(clash)} cannot be in the formula's terms and also be ignored, or be the "
            "target, the weights or the offset. Take it out of one."
        )
    options = _with_categories(options, parsed)
    if parsed.has_dot:
        unneeded = [name for name in parsed.named if name not in parsed.needed]
        return (
            options if options.features else replace(options, ignore=[*options.ignore, *unneeded])
        )
    if options.features is not None:
        raise InputError("`formula` and `features` both choose the columns. Give only one.")
    return replace(options, features=columns_in(_calls(parsed.terms(()))))


def used_features(text: str, source: Source, roles: Roles) -> Source:
    """The source, with just the features that the formula's terms use."""
    used = columns_in(_calls(_terms(parse(text), source, roles)))
    if absent := [name for name in used if name not in source.features]:
        raise InputError(
            f"The formula names {absent[0]!r}, which is not a feature. "
            + suggestion(absent[0], source.features)
        )
    return replace(source, features=tuple(filter(set(used).__contains__, source.features)))


def learn_formula(
    records: Table[Records], source: Source, roles: Roles, options: ColumnOptions
) -> tuple[Schema, tuple[Notice, ...]]:
    parsed = parse(options.formula)
    roles, options = formula_roles(parsed.text, roles), _with_categories(options, parsed)
    if not source.is_named:
        options = _by_name(options, source.features)
    elif not all(isinstance(key, str) for key in reference_levels(options)):
        raise InputError("Beside a formula, `categorical` needs columns' names. Give the names.")
    schema, notices = learn_schema(
        records, used_features(parsed.text, source, roles), roles, options
    )
    terms, variables = _terms(parsed, source, roles), {}
    for name, call in {call.name: call for call in _calls(terms)}.items():
        _check_kinds(call, schema)
        basis = None
        if call.function not in (None, "C"):
            basis, more = learn_basis(call, records.map(partial(_sample, call.expression)))
            notices += more
        variables[name] = Variable(call.expression, basis)
    products, unflagged = [], list(schema.flagged)
    for term, product in zip(terms, _products(terms, schema), strict=True):
        products.append(product)
        for column in [name for name in unflagged if name in columns_in(term)]:
            unflagged.remove(column)
            variables[level_term(column, None)] = Variable(Expression("missing", column=column))
            products.append(Product((level_term(column, None),)))
    positions = () if source.is_named else source.features
    schema = replace(schema, formula=Formula(parsed.text, variables, tuple(products), positions))
    _check_width(schema)
    return _with_means(schema, records, source), notices


def _with_means(schema: Schema, records: Table[Records], source: Source) -> Schema:
    """The means that reasons need, and that the terms' own means cannot tell."""
    formula = schema.design
    wanted = {
        name: formula.variables.get(name) or Variable(Expression("column", column=name))
        for name in formula.shared(schema.categories.keys())
    }
    if not wanted:
        return schema
    columns = tuple(dict.fromkeys(c for each in wanted.values() for c in each.expression.columns))
    narrow = replace(schema, columns=columns, formula=replace(formula, variables=wanted))
    weight, *sums = records.fold(partial(_sums, Encoder(narrow, source.locate, compiled=False)))
    means = (float(total / weight) for total in sums)
    wanted = {name: replace(v, means=tuple(islice(means, v.width))) for name, v in wanted.items()}
    return replace(schema, formula=replace(formula, variables=formula.variables | wanted))


@np.errstate(over="ignore", invalid="ignore")
def _sums(encoder: Encoder, records: Records) -> Floats:
    """The total weight, and then the weighted sum of each column of each variable."""
    weights = np.ones(records.chunk.n_rows) if records.weights is None else records.weights
    variables = encoder.variables(records, encoder.inputs(records, []))
    return np.concatenate([[weights.sum()], *(values @ weights for values in variables.values())])


def _terms(parsed: ParsedFormula, source: Source, roles: Roles) -> list[tuple[Call, ...]]:
    """Where the labels were given apart, their column may be among the features."""
    target, dot = parsed.target, source.features
    if target in dot:
        return parsed.terms([name for name in dot if name != target])
    if target is None or isinstance(roles.y, str):
        return parsed.terms(dot)
    return parsed.terms([name for name in dot if name_key(name) != name_key(target)])


def _calls(terms: Iterable[tuple[Call, ...]]) -> list[Call]:
    return [call for term in terms for call in term]


def _with_categories(options: ColumnOptions, parsed: ParsedFormula) -> ColumnOptions:
    references = dict(reference_levels(options))
    for call in parsed.calls:
        if call.function == "C" and call.name in parsed.needed:
            before, level = references.get(call.name), call.arguments.get("reference")
            is_second = None not in (before, level) and LevelIndex([before]).find(level) < 0
            if is_second or isinstance(level, tuple):
                raise InputError(f"Column {call.name!r} is given several references. Keep one.")
            references[call.name] = before if level is None else level
    return replace(options, categorical=references)


def _by_name(options: ColumnOptions, names: Sequence[str]) -> ColumnOptions:
    """Positions in `categorical` count all the columns, used or not."""
    places = range(-len(names), len(names))
    references = {
        key if isinstance(key, str) or key not in places else names[key]: level
        for key, level in reference_levels(options).items()
    }
    return replace(options, categorical=references)


def _check_kinds(call: Call, schema: Schema) -> None:
    if call.expression.operation == "column" and call.function in (None, "C"):
        return
    for column in call.expression.columns:
        if column in schema.categories:
            raise InputError(
                f"The formula's {call.name!r} needs numbers, but column {column!r} is a category. "
                "Convert the column, or cross it with other terms by : or *."
            )


def _sample(expression: Expression, records: Records) -> Sample:
    """Gaps are left out. So are undefined values, which the encoder will refuse by their row."""
    columns = {name: as_numbers(records.chunk.columns[name], name) for name in expression.columns}
    values, kept = Inputs(records.chunk.n_rows, columns).evaluate(expression)
    for column in columns.values():
        kept &= np.isfinite(column)
    if records.weights is not None:
        kept &= records.weights > 0
        return Sample(values[kept], records.weights[kept])
    return Sample(values if kept.all() else values[kept], None)


def _products(terms: list[tuple[Call, ...]], schema: Schema) -> Iterable[Product]:
    """R's rule: a category drops its reference if an earlier term holds the rest of its own."""
    earlier: set[frozenset[str]] = {frozenset()}
    for term in terms:
        names = tuple(call.name for call in term)
        margins = {name: frozenset(names) - {name} for name in names if name in schema.categories}
        uncontrasted = tuple(
            name
            for name, margin in margins.items()
            if margin not in earlier and not any(margin <= other for other in earlier)
        )
        yield Product(names, uncontrasted)
        earlier.add(frozenset(names))


def _check_width(schema: Schema) -> None:
    products = schema.design.products
    if sum(prod(schema.widths(product)) for product in products) > MOST_COLUMNS:
        widest = max(products, key=lambda product: prod(schema.widths(product)))
        raise InputError(
            f"The formula makes more than {MOST_COLUMNS:,} columns, which is the limit. Group the "
            f"levels in {widest.name!r}, or take that term out."
        )
