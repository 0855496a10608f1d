"""Runs, whether in memory or in their directories."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from foldboost import _native
from foldboost._columns import arrow_table


def _read_csv(path: Path, as_given: list[str]) -> _native.Table:
    from pyarrow import ArrowInvalid, csv  # noqa: PLC0415

    types = csv.ConvertOptions(
        column_types=dict.fromkeys(as_given, "string"), null_values=[""], strings_can_be_null=True
    )
    try:
        table = csv.read_csv(path, parse_options=csv.ParseOptions(newlines_in_values=True), convert_options=types)
    except ArrowInvalid as error:
        raise _native.InputError(f"{path} is damaged: {error}") from error
    return arrow_table(table, str(path))


def native_run(run: Any) -> _native.Run:
    """From a Run, or the path of a run directory."""
    if isinstance(run, str | os.PathLike):
        return _native.load_run(run, _read_csv)
    native = getattr(run, "_native", None)
    if not isinstance(native, _native.Run):
        raise TypeError(f"expected a Run or the path of a run directory, not a {type(run).__name__}")
    return native
