"""Whole frames to and from the tables that jobs take and give."""

from __future__ import annotations

import importlib
from collections.abc import Container, Iterable
from typing import Any

import numpy as np

from foldboost._columns import Array, Data, Labelled, arrow_table, frame_of, is_frame, is_pandas
from foldboost._native import Column, InputError, Table


def job_table(data: Data, source: str, needed: Container[str] | None = None) -> Table:
    """A pandas column that cannot be read is an error only if it is needed, as by default all are."""
    if not is_frame(data):
        raise InputError(f"{source} must be a pandas, Polars or Arrow table, not a {type(data).__name__}")
    if not is_pandas(data):
        return arrow_table(data, source)
    frame = frame_of(data)
    columns = {}
    for i, name in enumerate(frame.names):
        try:
            columns[name] = _decoded(frame.read(i))
        except InputError:
            if needed is None or name in needed:
                raise
    return Table.from_columns(list(columns.values()), list(columns), source)


def _decoded(column: Column | Labelled) -> Column:
    if isinstance(column, Column):
        return column
    if column.is_numeric:
        return column.numbers()
    return Column.from_text(column.codes.astype(np.int32, copy=False), [str(label) for label in column.labels])


def column_names(data: Data) -> list[str]:
    """Those that are known without reading a stream."""
    return [str(name) for name in getattr(data, "column_names" if library_of(data) == "pyarrow" else "columns", ())]


def only_columns(data: Data, wanted: Iterable[str]) -> tuple[Data, list[str]]:
    """The frame with just those columns, or if it has none of them its first, and the names of the others."""
    names = column_names(data) if is_frame(data) else []
    kept = set(wanted).intersection(names) or set(names[:1])
    if len(kept) == len(names) or len(set(names)) < len(names):  # Reading the frame refuses a repeated name.
        return data, []
    places = [i for i, name in enumerate(names) if name in kept]
    library = library_of(data)
    some = data.select(places) if library == "pyarrow" else (data.iloc if library == "pandas" else data)[:, places]
    return some, [name for name in names if name not in kept]


def number_categories(data: Data) -> list[str]:
    """The unordered pandas categories that hold numbers, which a table alone would not show to be categorical."""
    if not is_pandas(data):
        return []
    return [
        str(name)
        for name, dtype in data.dtypes.items()
        if dtype.name == "category" and not dtype.ordered and dtype.categories.dtype.kind in "biuf"
    ]


def library_of(data: Data) -> str:
    """Which library's frames to answer in."""
    if is_pandas(data):
        return "pandas"
    return "polars" if type(data).__module__.startswith("polars") else "pyarrow"


def to_frame(table: Table, library: str) -> Any:
    module = importlib.import_module(library)
    if library == "pandas":
        pairs = zip(table.names, table.columns, strict=True)
        return module.DataFrame({name: _pandas_array(module, column) for name, column in pairs})
    return module.DataFrame(table) if library == "polars" else module.table(table)


def _pandas_array(pandas: Any, column: Column) -> Any:
    cells = column.cells()
    if cells.dtype.kind == "f":
        return cells
    missing = cells == np.iinfo(cells.dtype).min
    if (words := column.words) is not None:
        return pandas.Categorical.from_codes(np.where(missing, -1, cells), words)
    wide = cells.astype(np.int64)  # The narrow types that tables use would overflow in the caller's arithmetic.
    return pandas.arrays.IntegerArray(wide, missing) if missing.any() else wide


def with_new_columns(data: Data, table: Table) -> Any:
    """The frame as it was given, and after its columns those of the table that it lacks."""
    library = library_of(data)
    had = set(column_names(data))
    added = {name: column for name, column in zip(table.names, table.columns, strict=True) if name not in had}
    if not added:
        return data
    new = to_frame(Table.from_columns(list(added.values()), list(added)), library)
    if library == "pandas":
        return importlib.import_module(library).concat([data, new.set_axis(data.index)], axis=1)
    if library == "polars":
        return data.hstack(new)
    return type(new).from_arrays([*data.columns, *new.columns], [*data.column_names, *new.column_names])


def to_matrix(table: Table, names: list[str]) -> Array:
    """Those columns of predictions, or a vector if there is one."""
    columns = dict(zip(table.names, table.columns, strict=True))
    cells = [columns[name].cells() for name in names]
    return np.array(cells[0], np.float64) if len(names) == 1 else np.stack(cells, axis=1, dtype=np.float64)
