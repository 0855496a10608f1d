"""SciPy's sparse matrices. Absent cells are zeros, as in LightGBM, and the engine reads only dense columns."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from foldboost._columns import Array, Data, column_of, matrix_of, out_of_memory
from foldboost._native import Table

_CELLS_AT_ONCE = 1 << 23
_FEW_CELLS = 1 << 20  # Choosing among the columns would take longer than filling them all in.


def sparse_table(sparse: Data, wanted: Array | None = None) -> Table:
    """Flags and small counts take a byte a cell. Empty columns, and those not `wanted`, share one column of zeros."""
    sparse = sparse.tocsc(copy=True)
    sparse.sum_duplicates()
    with np.errstate(invalid="ignore"):
        cells = sparse.data.real
        misfits = np.flatnonzero((cells.astype(np.int8) != sparse.data) | (cells == np.iinfo(np.int8).min))
    is_large = np.zeros(sparse.shape[1], bool)
    is_large[np.searchsorted(sparse.indptr, misfits, side="right") - 1] = True
    is_filled = (np.diff(sparse.indptr) > 0) & (True if wanted is None else wanted)

    columns = [column_of(np.zeros(sparse.shape[0], np.int8))] * sparse.shape[1]
    for chosen, dtype in ((is_filled & ~is_large, np.int8), (is_filled & is_large, sparse.dtype)):
        try:
            dense = matrix_of(sparse[:, chosen].astype(dtype, copy=False).toarray(order="F"))
        except MemoryError as error:
            raise out_of_memory("fill in the zeros of", *sparse.shape) from error
        for i, column in zip(np.flatnonzero(chosen).tolist(), Table.from_array(dense).columns, strict=True):
            columns[i] = column
    return Table.from_columns(columns, [""] * len(columns))


def sparse_blocks(sparse: Data, wanted: Callable[[], Array]) -> Iterator[Table | Array]:
    """The rows, a block at a time. Only the columns for which `wanted()` is true need hold their values."""
    rows, width = sparse.shape
    if rows * width <= _FEW_CELLS:
        yield matrix_of(sparse.toarray())
        return
    flags = wanted()
    by_row, step = sparse.tocsr(), _CELLS_AT_ONCE // max(int(flags.sum()), 1) + 1
    for first in range(0, rows, step):
        yield sparse_table(by_row[first : first + step], flags)
