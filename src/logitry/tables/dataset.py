"""The way in for all rows: `prepare` them for a fit, or `conform` them to a fitted schema."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, TypeVar

from logitry.blocks.batch import Batch
from logitry.blocks.block import (
    CELLS_WORTH_COMPILING,
    FILE_CELLS_WORTH_COMPILING,
    FILE_CELLS_WORTH_SPARING,
)
from logitry.errors import InputError, Notice, check_choice, listing
from logitry.tables.census import Census
from logitry.tables.columns import Kind
from logitry.tables.encoding import Encoder, non_finite_error
from logitry.tables.formula.learning import (
    formula_options,
    formula_roles,
    learn_formula,
    used_features,
)
from logitry.tables.formula.parsing import parse
from logitry.tables.opening import open_source
from logitry.tables.pairing import check_order, with_named_target
from logitry.tables.records import Records, Roles, read_records
from logitry.tables.schema import ColumnOptions, Schema
from logitry.tables.screening import screened
from logitry.tables.source import Request, Source
from logitry.tables.survey import learn_schema, reference_levels
from logitry.tables.table import MemoryTable, Table, merged

U = TypeVar("U")

_CACHED_LOGITS = 2**18
# In judging the work, a formula's many dummies count for no more than this: most are zeros.
_MOST_TERMS_A_COLUMN = 8
_NARROW = 200  # columns, beyond which a fit takes many passes


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows as batches of one schema's terms, and as the records that those came from."""

    schema: Schema
    batches: Table[Batch]
    records: Table[Records]
    source: Source
    column_notices: tuple[Notice, ...] = ()
    # What the schema was learnt by, where it was learnt from these rows.
    roles: Roles = field(default_factory=Roles)
    options: ColumnOptions = field(default_factory=ColumnOptions)

    @cached_property
    def census(self) -> Census:
        return self.batches.fold(partial(Census.of, n_classes=len(self.schema.classes)))

    def fold(self, work: Callable[[Batch], U], merge: Callable[[U, U], U] = merged) -> U:
        """Fold the batches. If the census is still to be taken, the same pass takes it."""
        if "census" in vars(self):
            return self.batches.fold(work, merge)
        n_classes = len(self.schema.classes)
        vars(self)["census"], result = self.batches.fold(
            lambda batch: (Census.of(batch, n_classes), work(batch)),
            lambda a, b: (a[0].merge(b[0]), merge(a[1], b[1])),
        )
        return result

    @property
    def notices(self) -> tuple[Notice, ...]:
        return self.source.notices + self.column_notices + self.census.notices()

    @property
    def encoder(self) -> Encoder:
        """Small enough for work on `records` to capture."""
        return _encoder(self.schema, self.source)

    def with_batches(self, batches: Table[Batch]) -> Dataset:
        return replace(self, batches=batches)

    def relearnt(self) -> Dataset:
        """By a schema of the records as they are weighted now. The batches are lazy."""
        try:
            return _learn(self.records, self.source, self.roles, self.options, lazy=True)
        except InputError:
            # These rows may lack a reference level, and then the first that they have will do.
            options = replace(self.options, categorical=list(reference_levels(self.options)))
            return _learn(self.records, self.source, self.roles, options, lazy=True)

    def refuse_non_finite(self) -> None:
        """Raise for the first NaN or infinity among the terms, if there is one."""
        self.batches.fold(partial(check_finite, self.schema, self.source.locate), lambda a, _: a)

    def require_classes(self) -> None:
        if len(self.schema.classes) < 2:
            raise InputError(
                f"The target {self.schema.target or 'y'!r} has only one class, "
                f"{listing(self.schema.classes)}, among the rows used. A classifier needs rows of "
                "at least two: check the target, the weights and any filter."
            )


def check_finite(schema: Schema, locate: Callable[[int], str], batch: Batch) -> None:
    if found := batch.block.first_non_finite():
        row, term, value = found
        raise non_finite_error(schema, schema.terms[term], value, locate(batch.start + row))


def prepare(data: Any, roles: Roles, options: ColumnOptions) -> Dataset:
    """Open the data, learn their schema, and encode them once."""
    check_choice("missing", options.missing, ("error", "impute", "drop"))
    check_order(data, roles)
    if options.formula is None or parse(options.formula).target is None:
        roles = with_named_target(data, roles)
    if options.formula is not None:
        roles = formula_roles(options.formula, roles)
    request = _request(roles, options)
    source = screened(open_source(data, request), request)
    used = source if options.formula is None else used_features(options.formula, source, roles)
    records = read_records(used, roles, options.missing)
    if type(records) is MemoryTable and source.n_rows * len(used.features) < CELLS_WORTH_COMPILING:
        records = records.keep()  # they are read twice, and so few take no room
    return _learn(records, source, roles, options, lazy=False)


def _request(roles: Roles, options: ColumnOptions) -> Request:
    in_formula = () if options.formula is None else parse(options.formula).needed
    is_plain = options.missing == "error" and options.formula is None
    if roles.has_groups_among([*in_formula, *(options.features or ())]):
        roles, is_plain = roles._replace(groups=None), False
    if options.formula is not None:
        options = formula_options(options, roles)
    named = roles.columns
    if len(set(named)) < len(named):
        raise InputError(f"One column has two roles among {listing(named)}. Give each its own.")
    if options.features and (clash := sorted({*options.features} & {*named, *options.ignore})):
        raise InputError(
            f"{listing(clash)} cannot be among `features` and also be ignored, or be the target, "
            "the weights or the offset. Take it out of one."
        )
    categorical = reference_levels(options)
    kinds: dict[str, Kind] = {name: "category" for name in categorical if isinstance(name, str)}
    return Request(
        features=options.features,
        roles=named,
        ignore=options.ignore,
        kinds=kinds | _role_kinds(roles),
        by_column=bool(categorical) or not is_plain,
        given=roles.given,
        # Leaving a column out would move those that `categorical` gives by position.
        insisted=None if roles.y is None or len(kinds) < len(categorical) else in_formula,
    )


def _learn(
    records: Table[Records], source: Source, roles: Roles, options: ColumnOptions, *, lazy: bool
) -> Dataset:
    """Learn a schema from the rows that have weight, and encode all rows by it."""
    learner = learn_schema if options.formula is None else learn_formula
    schema, notices = learner(records, source, roles, options)
    if not schema.terms_are_columns:
        _refuse_repeated(schema.terms)
        _refuse_repeated([term.name for term in schema.whole_terms])
    batches = records.map(_encoder(schema, source))
    return Dataset(
        schema, batches if lazy else batches.keep(), records, source, notices, roles, options
    )


def conform(schema: Schema, data: Any, roles: Roles, *, lazy: bool = False) -> Dataset:
    """Open the data for a fitted model. The batches are lazy: `keep` them to read them twice."""
    check_order(data, roles)
    if schema.has_offset and roles.offset is None:
        if schema.offset is None:
            raise InputError(
                "The model was fitted with an offset, so its predictions need one too. Give "
                "`offset`, or `offset=0` to leave it out."
            )
        roles = roles._replace(offset=schema.offset)
    are_groups_a_feature = roles.has_groups_among(schema.columns)
    apart = roles._replace(groups=None) if are_groups_a_feature else roles
    kinds = _role_kinds(apart)
    request = Request(
        features=schema.columns,
        roles=apart.columns,
        kinds=schema.kinds | kinds if kinds else schema.kinds,
        positions=schema.positions,
        by_position=not schema.is_named,
        numbered=schema.numbered,
        by_column=not schema.is_plain or are_groups_a_feature,
        given=roles.given,
        lazy=lazy,
        # Logits should stay cached, yet outweigh the coefficients, which each part reads.
        most_rows=max(_CACHED_LOGITS // max(schema.n_scores, 1), 4 * len(schema.terms)),
    )
    source = open_source(data, request)
    if schema.formula:
        if schema.is_named and not source.is_named:
            raise InputError(
                f"The model's formula finds its columns by name: {listing(schema.columns)}. Give "
                "a data frame or a file that has them."
            )
        source = replace(source, features=schema.columns)
    records = read_records(source, roles, schema.missing)
    return Dataset(schema, records.map(_encoder(schema, source)), records, source)


def _role_kinds(roles: Roles) -> dict[str, Kind]:
    kinds: tuple[Kind, ...] = ("category", "number", "number", "category")
    return {role: kind for role, kind in zip(roles, kinds, strict=True) if isinstance(role, str)}


def _refuse_repeated(names: Sequence[str]) -> None:
    if len(set(names)) < len(names):
        [(name, _)] = Counter(names).most_common(1)
        raise InputError(f"Two terms would both be named {name!r}. Rename a column or a level.")


def _encoder(schema: Schema, source: Source) -> Encoder:
    width = len(schema.terms if schema.formula else schema.columns)
    least = CELLS_WORTH_COMPILING if source.verbatim is None else FILE_CELLS_WORTH_COMPILING
    compiled = source.n_rows * min(width, _MOST_TERMS_A_COLUMN * len(schema.columns)) >= least
    is_simple = schema.n_scores == 1 and not schema.categories and width <= _NARROW
    is_brief = source.verbatim is not None and source.n_rows * width < FILE_CELLS_WORTH_SPARING
    return Encoder(schema, source.locate, compiled, sparing=compiled and is_simple and is_brief)
