"""A job as this process holds it, and as it travels to another."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from foldboost import _native
from foldboost._params import param_list


@dataclass(frozen=True)
class Job:
    """`options` has the fields of JobOptions, and `tables` is a TableList; see host/jobs/packing.hpp."""

    options: dict[str, Any]
    tables: list[tuple[str, _native.Table]]

    @property
    def params(self) -> dict[str, str]:
        """Under their main names. Of two values for one, the later wins."""
        return {_native.canonical_param(name): text for name, text in self.options["params"]}

    def with_params(self, params: Mapping[str, Any]) -> Job:
        return Job(self.options | {"params": param_list(params)}, self.tables)

    def native(self) -> tuple[_native.JobTables, _native.JobOptions]:
        return _native.gather_tables(self.tables), _native.options_from_json(json.dumps(self.options))

    def pack(self) -> PackedJob:
        return PackedJob(
            json.dumps(self.options), [(role, table.source, _to_ipc(table)) for role, table in self.tables]
        )


@dataclass(frozen=True)
class PackedJob:
    """The options as JSON, and each table's role, source and Arrow IPC file."""

    options: str
    tables: list[tuple[str, str, Any]]
    version: str = _native.__version__

    def unpack(self) -> Job:
        if self.version != _native.__version__:
            raise RuntimeError(f"the job is from foldboost {self.version}, and this is {_native.__version__}")
        return Job(json.loads(self.options), [(role, _from_ipc(data, source)) for role, source, data in self.tables])


def _to_ipc(table: _native.Table) -> Any:
    import pyarrow as pa

    cells, sink = pa.table(table), pa.BufferOutputStream()
    with pa.ipc.new_file(sink, cells.schema) as writer:
        writer.write(cells)
    return sink.getvalue()


def _from_ipc(data: Any, source: str) -> _native.Table:
    import pyarrow as pa

    return _native.Table.from_stream(pa.ipc.open_file(data).read_all().__arrow_c_stream__(), source)
