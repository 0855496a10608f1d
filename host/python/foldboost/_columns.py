"""From arrays and frames to the engine's columns, sharing their memory wherever the engine can read it as it is.

No frame library is imported here: an object can only come from one that the caller has imported already.
"""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from foldboost._native import Column, InputError, Table

Array: TypeAlias = NDArray[Any]

#: A NumPy or DLPack array, a SciPy sparse matrix, nested lists, or a pandas, Polars or Arrow table.
Data: TypeAlias = Any

_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
_SIGNED = (np.int8, np.int16, np.int32, np.int64)
_LOWEST_INT64 = np.iinfo(np.int64).min
_DLPACK_HOST = 1
_EXACT_IN_FLOAT = 2**53

# Up to this size, copying a frame's plain numbers together takes less time than taking its columns one by one.
_FEW_ROWS = 8192
_POLARS_NUMBERS = {"Float32", "Float64", "Int8", "Int16", "Int32", "Int64", "UInt8", "UInt16", "UInt32"}


@dataclass(frozen=True)
class Labelled:
    """A column of categories: each row's code is a position in `labels`, or negative where it is missing."""

    codes: Array
    labels: list[Any]
    ordered: bool = False
    declared: bool = False  # A pandas category, not a column of strings.

    @property
    def is_numeric(self) -> bool:
        return all(isinstance(label, int | float) for label in self.labels)

    def mapped(self, values: Sequence[float] | Array) -> Array:
        """Each row's entry of `values`, which has one for each label."""
        return np.take(np.append(values, np.nan), np.maximum(self.codes, -1))

    def numbers(self) -> Column:
        """The labels themselves. Integers stay integers, since ids do not survive a float."""
        if not all(isinstance(label, int) and abs(label) < -_LOWEST_INT64 for label in self.labels):
            return column_of(self.mapped(self.labels))
        return _shared(np.array([*self.labels, _LOWEST_INT64], np.int64)[np.maximum(self.codes, -1)])


@dataclass(frozen=True)
class Frame:
    """Named columns, each of which is converted only if it is read."""

    names: list[str]
    read: Callable[[int], Column | Labelled]

    def __post_init__(self) -> None:
        _checked_names(self.names)


def _checked_names(names: list[str]) -> list[str]:
    if len(set(names)) < len(names):
        raise InputError(f"the data has more than one column named '{Counter(names).most_common(1)[0][0]}'")
    return names


def is_pandas(data: Data, kind: str = "DataFrame") -> bool:
    return "pandas" in sys.modules and isinstance(data, getattr(sys.modules["pandas"], kind))


def is_sparse(data: Data) -> bool:
    return "scipy.sparse" in sys.modules and bool(sys.modules["scipy.sparse"].issparse(data))


def is_frame(data: Data) -> bool:
    return hasattr(data, "__arrow_c_stream__") or is_pandas(data)


def is_on_device(data: Data) -> bool:
    if hasattr(data, "__arrow_c_array__") or not hasattr(data, "__dlpack_device__"):
        return False
    return bool(data.__dlpack_device__()[0] != _DLPACK_HOST)


def out_of_memory(action: str, rows: int, columns: int) -> MemoryError:
    return MemoryError(f"there is not enough memory to {action} a table of {rows} rows and {columns} columns")


def _signed(array: Array) -> Array:
    """Integers in a type whose lowest value, which the engine reads as missing, they do not hold."""
    low, high = int(array.min(initial=0)), int(array.max(initial=0))
    for signed in _SIGNED:
        limits = np.iinfo(signed)
        if limits.bits >= 8 * array.itemsize and limits.min < low and high <= limits.max:
            return array.view(signed) if limits.bits == 8 * array.itemsize else array.astype(signed)
    return array.astype(np.float64)


def _readable(array: Array) -> Array:
    if not (array.dtype.isnative and array.flags.aligned and all(stride > 0 for stride in array.strides)):
        array = array.astype(array.dtype.newbyteorder("="), order="F")
    if array.dtype in _FLOATS:
        return array
    if array.dtype.kind in "biu":
        return _signed(array)
    if array.dtype.kind not in "fO":
        raise InputError(f"an array of {array.dtype} cannot be read; give numbers, or a frame with text columns")
    return array.astype(np.float32 if array.dtype == np.float16 else np.float64)


def _shared(array: Array) -> Column:
    return Table.from_array(array).columns[0]


def column_of(array: Array) -> Column:
    return _shared(_readable(array))


def _device_floats(array: Data) -> Data:
    if str(array.dtype).endswith(("float32", "float64")):
        return array
    return array.astype("float64") if hasattr(array, "astype") else array.double()


def matrix_of(data: Data) -> Data:
    """Anything but a frame, as an array that the engine can read. A sparse matrix stays as it is."""
    if type(data) is np.ndarray:
        array = _readable(data)
    elif is_sparse(data):
        array = data
    elif is_on_device(data):
        array = _device_floats(data)
    elif isinstance(data, np.ma.MaskedArray):
        array = _readable(np.ma.filled(data.astype(np.float64), np.nan))
    elif isinstance(data, str) or hasattr(data, "__fspath__"):
        raise InputError("the data is a file's name; read the file into a frame, or use the foldboost command")
    else:
        array = _readable(host_array(data))
    if len(array.shape) != 2:
        raise InputError(f"the data must have rows and columns, but its shape is {tuple(array.shape)}")
    return array


def host_array(data: Data) -> Array:
    only_dlpack = hasattr(data, "__dlpack__") and not hasattr(data, "__array__")
    return np.from_dlpack(data, device="cpu") if only_dlpack or is_on_device(data) else np.asarray(data)


def float_array(values: Data, what: str) -> NDArray[np.float64]:
    """Labels, weights or scores, in memory of their own so that the caller may change theirs."""
    try:
        if is_pandas(values, "Series"):
            values = values.to_numpy(np.float64, na_value=np.nan)
        return np.array(host_array(values), np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"the {what} must be numbers: {error}") from error


def _seconds(array: Array) -> Array:
    since = array - np.datetime64(0, "s") if array.dtype.kind == "M" else array
    return np.asarray(since / np.timedelta64(1, "s"))


def _pandas_nullable(series: Data) -> Column:
    if series.dtype.kind == "f":
        return column_of(series.to_numpy(series.dtype.numpy_dtype, na_value=np.nan))
    filled = _signed(series.to_numpy(series.dtype.numpy_dtype, na_value=0))
    missing = np.nan if filled.dtype.kind == "f" else np.iinfo(filled.dtype).min
    return _shared(np.where(series.isna().to_numpy(), filled.dtype.type(missing), filled))


def _pandas_objects(series: Data) -> Column | Labelled:
    try:
        codes, uniques = series.factorize()
    except (TypeError, NotImplementedError) as error:
        raise InputError(f"column '{series.name}' holds neither numbers nor strings: {error}") from error
    labels = uniques.tolist()
    if labels and all(isinstance(label, str) for label in labels):
        order = np.argsort(np.array(labels, object))
        return Labelled(np.append(np.argsort(order), -1)[codes].astype(np.int32), [labels[i] for i in order])
    if all(hasattr(label, "__float__") for label in labels):
        return Labelled(codes, [label if isinstance(label, int) else float(label) for label in labels]).numbers()
    if all(hasattr(label, "toordinal") for label in labels):
        return _pandas_column(sys.modules["pandas"].to_datetime(series))
    kinds = ", ".join(sorted({type(label).__name__ for label in labels}))
    raise InputError(f"column '{series.name}' holds values of type {kinds}; make them all numbers or all strings")


def _is_plain(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


def _pandas_column(series: Data) -> Column | Labelled:
    dtype = series.dtype
    if _is_plain(dtype):
        return column_of(series.to_numpy())
    if dtype.name == "category":
        labels = dtype.categories.tolist()
        if dtype.categories.inferred_type not in ("string", "integer"):
            labels = [label if isinstance(label, str | int | float) else str(label) for label in labels]
        return Labelled(series.array.codes, labels, bool(dtype.ordered), declared=True)
    if hasattr(dtype, "pyarrow_dtype"):
        return _arrow_column(arrow_table(series).columns[0])
    if dtype.kind in "mM":
        return column_of(_seconds(series.to_numpy(f"{dtype.kind}8[{series.dt.unit}]")))
    if dtype.kind not in "biufc":
        return _pandas_objects(series)
    return _pandas_nullable(series) if hasattr(dtype, "numpy_dtype") else column_of(series.to_numpy())


def _arrow_column(column: Column) -> Column | Labelled:
    words = column.words
    return column if words is None else Labelled(column.cells(), words)


def arrow_table(data: Data, source: str = "the data") -> Table:
    return Table.from_stream(data.__arrow_c_stream__(), source)


def few_numbers(data: Data) -> tuple[list[str], Array] | None:
    """The names and the cells of a short pandas or Polars frame that holds nothing but plain numbers."""
    if is_pandas(data) and len(data) <= _FEW_ROWS and all(map(_is_plain, set(data.dtypes.tolist()))):
        return _checked_names([str(name) for name in data.columns.tolist()]), data.to_numpy(np.float64)
    is_polars = "polars" in sys.modules and isinstance(data, sys.modules["polars"].DataFrame)
    if (
        is_polars
        and len(data) <= _FEW_ROWS
        and {kind.__name__ for kind in set(map(type, data.dtypes))} <= _POLARS_NUMBERS
    ):
        return data.columns, data.to_numpy()
    return None


def _pandas_numbers(data: Data) -> dict[int, Column]:
    """A short frame's plain columns by position, but for integers that a float would round."""
    dtypes = data.dtypes.tolist() if len(data) <= _FEW_ROWS else []
    places = [i for i, dtype in enumerate(dtypes) if _is_plain(dtype)]
    if not places:
        return {}
    cells = _readable((data if len(places) == len(dtypes) else data.take(places, axis=1)).to_numpy(np.float64))
    columns = dict(zip(places, Table.from_array(cells).columns, strict=True))
    if whole := [j for j, i in enumerate(places) if dtypes[i].kind != "f"]:
        exact = np.compress(np.abs(cells[:, whole]).max(axis=0, initial=0) < _EXACT_IN_FLOAT, whole)
        for j in whole:
            del columns[places[j]]
        integers = Table.from_array(cells[:, exact].astype(np.int64, order="F")).columns
        columns.update((places[j], column) for j, column in zip(exact.tolist(), integers, strict=True))
    return columns


def frame_of(data: Data) -> Frame:
    """The columns of something that is_frame()."""
    if is_pandas(data):
        labels, numbers = data.columns.tolist(), _pandas_numbers(data)
        return Frame([str(name) for name in labels], lambda i: numbers.get(i) or _pandas_column(data[labels[i]]))
    table = arrow_table(data)
    columns = table.columns
    return Frame(table.names, lambda i: _arrow_column(columns[i]))
