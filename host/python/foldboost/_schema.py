"""How a Booster finds its inputs in the data it is given.

As in LightGBM, the trees see a column of categories as positions in a list, its *levels*, which is kept beside them.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from foldboost import _native
from foldboost._columns import (
    Array,
    Data,
    Frame,
    Labelled,
    column_of,
    few_numbers,
    frame_of,
    is_frame,
    is_sparse,
    matrix_of,
)
from foldboost._native import Column, InputError, Table
from foldboost._sparse import sparse_table

_FORBIDDEN_IN_LIGHTGBM = re.compile(r'[\x00- ",:\[\]{}]')


def default_names(count: int) -> list[str]:
    return [f"Column_{i}" for i in range(count)]


@dataclass
class Schema:
    names: list[str]
    sources: list[str]  # What the training frame called the inputs, which feature_name may have replaced.
    levels: dict[int, list[Any]] = field(default_factory=dict)

    # LightGBM's files do not say which inputs their levels are for: they go to a frame's category columns in order.
    unplaced: list[list[Any]] | None = None

    def cells(self, data: Data) -> Table | Array:
        """The inputs, matched by name if both the data and the model have names, and otherwise by position."""
        if type(data) is np.ndarray or not is_frame(data):
            matrix = self.matrix(data)
            return matrix if isinstance(matrix, np.ndarray) else _table_of(matrix)
        if not (self.levels or self.unplaced) and (numbers := few_numbers(data)):
            names, matrix = numbers
            return self.cells(matrix if names == self.sources else matrix[:, self._positions(names)])
        return self.encode(self.select(frame_of(data)))

    def matrix(self, data: Data) -> Data:
        matrix = matrix_of(data)
        self._check_width(matrix.shape[1])
        return matrix

    def table(self, data: Data) -> Table:
        cells = self.cells(data)
        return cells if isinstance(cells, Table) else Table.from_array(cells)

    def encode(self, columns: list[Column | Labelled]) -> Table:
        levels = self.placed_levels(columns)
        encoded = [_encode(column, levels.get(i), self.names[i]) for i, column in enumerate(columns)]
        return Table.from_columns(encoded, self.names)

    def placed_levels(self, columns: list[Column | Labelled]) -> dict[int, list[Any]]:
        if not self.unplaced:
            return self.levels
        labelled = [i for i, column in enumerate(columns) if isinstance(column, Labelled)]
        if len(labelled) != len(self.unplaced):
            raise InputError(f"the model was trained on {len(self.unplaced)} category columns, not {len(labelled)}")
        return dict(zip(labelled, self.unplaced, strict=True))

    def select(self, frame: Frame) -> list[Column | Labelled]:
        return [frame.read(i) for i in self._positions(frame.names)]

    def _check_width(self, width: int) -> None:
        if width != len(self.names):
            raise InputError(f"the model takes {len(self.names)} columns, but the data has {width}")

    def _positions(self, given: list[str]) -> list[int]:
        if given == self.sources:
            return list(range(len(given)))
        known = {_FORBIDDEN_IN_LIGHTGBM.sub("_", name): i for i, name in enumerate(given)}
        known.update((name, i) for i, name in enumerate(given))
        for wanted in (self.sources, self.names):
            if all(name in known for name in wanted):
                return [known[name] for name in wanted]
        numbered = [str(i) for i in range(len(given))]
        if given == numbered or self.sources in (default_names(len(self.names)), numbered):
            self._check_width(len(given))
            return list(range(len(given)))
        missing = next(name for name in self.sources if name not in known)
        spare = sorted(set(given) - set(self.sources))
        raise InputError(f"the data has no column '{missing}'{_native.suggestion(missing, spare)}")


def _table_of(matrix: Data) -> Table:
    return sparse_table(matrix) if is_sparse(matrix) else Table.from_array(matrix)


def _encode(column: Column | Labelled, levels: list[Any] | None, name: str) -> Column:
    if levels is None:
        if isinstance(column, Column):
            return column
        if not column.is_numeric:
            raise InputError(f"column '{name}' holds text, but held numbers in training")
        return column.numbers()
    if isinstance(column, Column):
        column = _labelled_numbers(column)
    if column.labels == levels:
        missing = column.codes.dtype.type(np.iinfo(column.codes.dtype).min)
        return Table.from_array(np.where(column.codes < 0, missing, column.codes)).columns[0]
    if column.labels and levels and isinstance(column.labels[0], str) != isinstance(levels[0], str):
        now, before = ("text", "numbers") if isinstance(column.labels[0], str) else ("numbers", "text")
        raise InputError(f"column '{name}' holds {now}, but held {before} in training")
    position = {label: i for i, label in enumerate(levels)}
    return column_of(column.mapped([position.get(label, np.nan) for label in column.labels]))


def _labelled_numbers(column: Column) -> Labelled:
    cells = column.cells()
    present = ~np.isnan(cells) if cells.dtype.kind == "f" else cells != np.iinfo(cells.dtype).min
    labels = np.unique(cells[present])
    return Labelled(np.where(present, np.searchsorted(labels, cells), -1), labels.tolist())


@dataclass
class Inputs:
    """Training data as the engine takes it."""

    schema: Schema
    table: Table
    categorical: list[bool]


def training_inputs(data: Data, names: Any, categorical: Any, earlier: Schema | None) -> Inputs:
    """Reads the data by Dataset's arguments. A model that is trained further keeps its inputs and their codes."""
    if is_frame(data):
        frame = frame_of(data)
        columns = earlier.select(frame) if earlier else [frame.read(i) for i in range(len(frame.names))]
        sources = frame.names
    else:
        columns = list((earlier.table(data) if earlier else _table_of(matrix_of(data))).columns)
        sources = default_names(len(columns)) if _is_auto(names) else [str(name) for name in names]
    if not columns:
        raise InputError("the data has no columns")
    schema = _new_schema(sources, names, len(columns)) if earlier is None else _carried(earlier, columns)

    for i, column in enumerate(columns):
        if isinstance(column, Labelled):
            schema.levels[i] = list(dict.fromkeys([*schema.levels.get(i, []), *column.labels]))
    flags = _categorical_flags(schema, columns, categorical)
    if is_frame(data):
        table = schema.encode(columns)
    else:
        table = Table.from_columns([column for column in columns if isinstance(column, Column)], schema.names)
    if table.device < 0:
        cleaned = [_without_negatives(column) if flags[i] else column for i, column in enumerate(table.columns)]
        table = Table.from_columns(cleaned, schema.names)
    return Inputs(schema, table, flags)


def _is_auto(argument: Any) -> bool:
    return argument is None or (isinstance(argument, str) and argument == "auto")


def _new_schema(sources: list[str], names: Any, width: int) -> Schema:
    shown = sources if _is_auto(names) else [str(name) for name in names]
    if len(set(shown)) != width or len(shown) != width:
        raise InputError(f"feature_name must have a different name for each of the {width} columns")
    return Schema(shown, sources)


def _carried(earlier: Schema, columns: list[Column | Labelled]) -> Schema:
    if earlier.unplaced and not any(isinstance(column, Labelled) for column in columns):
        return Schema(earlier.names, earlier.sources, unplaced=earlier.unplaced)
    return Schema(earlier.names, earlier.sources, dict(earlier.placed_levels(columns)))


def _categorical_flags(schema: Schema, columns: list[Column | Labelled], chosen: Any) -> list[bool]:
    """Strings are always categorical. A pandas category is if it is chosen, or under 'auto', if it is unordered."""
    auto = _is_auto(chosen)
    flags = [isinstance(c, Labelled) and (not c.declared or (auto and not c.ordered)) for c in columns]
    if isinstance(chosen, str) and not auto:
        items = chosen.removeprefix("name:").split(",")
        chosen = [int(item) if item.isdigit() and not chosen.startswith("name:") else item for item in items if item]
    for item in [] if auto else chosen:
        if isinstance(item, str) and item in schema.names + schema.sources:
            flags[(schema.names if item in schema.names else schema.sources).index(item)] = True
        elif isinstance(item, int | np.integer) and not isinstance(item, bool) and 0 <= item < len(flags):
            flags[item] = True
        else:
            hint = _native.suggestion(str(item), schema.names)
            raise InputError(f"categorical_feature names '{item}', which is no column of the data{hint}")
    return flags


def _without_negatives(column: Column) -> Column:
    """LightGBM's users write a missing category as -1."""
    cells = column.cells()
    missing = cells.dtype.type(np.nan if cells.dtype.kind == "f" else np.iinfo(cells.dtype).min)
    negative = (cells < 0) & (cells != missing)
    return Table.from_array(np.where(negative, missing, cells)).columns[0] if negative.any() else column
