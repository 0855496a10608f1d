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
        if len(set(self.names)) < len(self.names):
            raise InputError(f"the data has more than one column named '{Counter(self.names).most_common(1)[0][0]}'")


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


def out_of_memory(action: str, table: Table) -> MemoryError:
    return MemoryError(f"there is not enough memory to {action} a table of {table.rows} rows and {table.width} columns")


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


def _dense(sparse: Data) -> Array:
    """Absent cells are zeros, as in LightGBM. Flags and small counts take a byte each."""
    sparse = sparse.tocsc()
    fits_byte = np.all(np.abs(sparse.data) <= np.iinfo(np.int8).max) and np.all(sparse.data % 1 == 0)
    if fits_byte and sparse.has_canonical_format:
        sparse = sparse.astype(np.int8)
    return np.asarray(sparse.toarray(order="F"))


def _device_floats(array: Data) -> Data:
    if str(array.dtype).endswith(("float32", "float64")):
        return array
    return array.astype("float64") if hasattr(array, "astype") else array.double()


def matrix_table(data: Data) -> Table:
    """The unnamed columns of anything but a frame."""
    if type(data) is np.ndarray:
        array = _readable(data)
    elif is_sparse(data):
        array = _readable(_dense(data))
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
    return Table.from_array(array)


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


def _pandas_column(series: Data) -> Column | Labelled:
    dtype = series.dtype
    if dtype.name == "category":
        values = series.array
        labels = [label if isinstance(label, str | int | float) else str(label) for label in dtype.categories.tolist()]
        return Labelled(values.codes, labels, bool(dtype.ordered), declared=True)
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


def frame_of(data: Data) -> Frame:
    """The columns of something that is_frame()."""
    if is_pandas(data):
        return Frame([str(name) for name in data.columns.tolist()], lambda i: _pandas_column(data[data.columns[i]]))
    table = arrow_table(data)
    columns = table.columns
    return Frame(table.names, lambda i: _arrow_column(columns[i]))
