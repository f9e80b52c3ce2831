"""The rows of files, each followed by its prediction, its probabilities and any notes on it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from logitry.arrays import Floats, Ints
from logitry.blocks.batch import Remark
from logitry.errors import Notice, listing
from logitry.models import scoring
from logitry.models.classifier import Classifier
from logitry.tables.arrow import Arrow, from_numpy, from_texts
from logitry.tables.census import Census
from logitry.tables.columns import Label
from logitry.tables.dataset import Dataset
from logitry.tables.encoding import Encoder
from logitry.tables.records import Records

if TYPE_CHECKING:
    from logitry.models.reasons import Explainer

# Further columns for some rows, by name, as Arrow arrays. They go before the notes.
Extra: TypeAlias = Callable[[Records], dict[str, Arrow]]

_NOTES = {"unseen": "unseen level in {}", "imputed": "imputed {}", "dropped": "missing {}"}


class _Scores(NamedTuple):
    places: Ints
    probabilities: Floats  # classes × rows
    remarks: tuple[Remark, ...]
    census: Census


class ScoredRows:
    """Every row is scored, and so checked, before the first is given out."""

    def __init__(self, model: Classifier, dataset: Dataset, extra: Extra | None = None) -> None:
        self._classes, self._dataset, self._extra = model.schema.classes, dataset, extra
        self._scores = dataset.records.map(partial(_score, model, dataset.encoder)).keep()
        self.census = self._scores.fold(lambda scores: scores.census)
        self.notices = [*dataset.source.notices, *self.census.notices()]

    def __iter__(self) -> Iterator[Any]:
        assert self._dataset.source.verbatim is not None
        given = _Recut(self._dataset.source.verbatim)
        extras = iter(self._dataset.records.map(self._extra)) if self._extra else None
        names: list[str] = []
        for scores in self._scores:
            table = given.take(len(scores.places))
            added = {
                **_predictions(self._classes, scores),
                **(next(extras) if extras else {}),
                "notes": _notes(scores.remarks, len(table)),
            }
            names = names or [*self._unclashing(table.column_names, added), *added]
            yield pa.Table.from_arrays([*table.columns, *added.values()], names)
        given.finish()

    def _unclashing(self, names: list[str], added: Iterable[str]) -> list[str]:
        """What reads the output relies on the added names, so it is the input's that give way."""
        taken, renamed = {*names, *added}, {}
        for name in set(added).intersection(names):
            renamed[name] = f"{name}_input"
            while renamed[name] in taken:
                renamed[name] += "_input"
        if clashing := [name for name in names if name in renamed]:
            now = listing([renamed[name] for name in clashing])
            self.notices.append(
                Notice("info", f"Renamed the input's {listing(clashing)} to {now}.")
            )
        return [renamed.get(name, name) for name in names]


def _score(model: Classifier, encoder: Encoder, records: Records) -> _Scores:
    batch = encoder(records)
    logits = scoring.checked_logits(model, encoder.locate, batch)
    places = scoring.as_class_places(model, logits).astype(np.int16)
    probabilities = scoring.as_probabilities(model, logits).T
    return _Scores(places, probabilities, batch.remarks, Census.of(batch))


def _predictions(classes: Sequence[Label], scores: _Scores) -> dict[str, Arrow]:
    unscored = scores.places < 0
    if np.array(classes).dtype.kind in "UO":
        labels = from_texts(map(str, classes))
    else:
        labels = from_numpy(np.array(classes))
    columns = {"prediction": labels.take(from_numpy(scores.places, unscored))}
    for label, values in zip(classes, scores.probabilities, strict=True):
        columns[f"p_{label}"] = from_numpy(values, unscored)
    return columns


def reason_columns(explainer: Explainer, count: int, records: Records) -> dict[str, Arrow]:
    """An `Extra`. A column that adds nothing is no reason, and a dropped row has none."""
    places, sizes = explainer.strongest(records, count)
    names, columns = from_texts(explainer.columns), {}
    for rank, (place, size) in enumerate(zip(places.T.copy(), sizes.T.copy(), strict=True), 1):
        is_absent = ~(np.abs(size) > 0)
        columns[f"reason_{rank}"] = names.take(from_numpy(place, is_absent))
        columns[f"contribution_{rank}"] = from_numpy(size, is_absent)
    return columns


def _notes(remarks: Sequence[Remark], n_rows: int) -> Arrow:
    """Rows with the same remarks share a code, so each distinct note is written once."""
    codes, notes = np.zeros(n_rows, np.int32), [""]
    for kind, column, rows, _ in remarks:
        before, places = np.unique(codes[rows], return_inverse=True)
        codes[rows] = len(notes) + places
        note = _NOTES[kind].format(column)
        notes += [f"{notes[code]}; {note}" if code else note for code in before]
    return from_texts(notes).take(from_numpy(codes))


class _Recut:
    """Gives out a run of tables in other lengths."""

    def __init__(self, tables: Iterable[Any]) -> None:
        self._tables = iter(tables)
        self._rest = next(self._tables)

    def take(self, n_rows: int) -> Any:
        while len(self._rest) < n_rows:
            self._rest = pa.concat_tables([self._rest, next(self._tables)])
        taken, self._rest = self._rest.slice(0, n_rows), self._rest.slice(n_rows)
        return taken

    def finish(self) -> None:
        """Lets the reader check, at its end, that the files have not changed."""
        assert not len(self._rest) + sum(map(len, self._tables))
