"""Training and validation data, with the arguments of LightGBM's Dataset."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldboost._columns import Data, float_array, is_frame, matrix_of
from foldboost._frames import library_of
from foldboost._native import InputError, Table
from foldboost._params import canonical
from foldboost._schema import Inputs, Schema, training_inputs

_FIELDS = ("label", "weight", "init_score")


class _Source:
    """The data that a Dataset and its subsets share. It is the caller's, who may change it, until it is copied."""

    def __init__(self, data: Data) -> None:
        self.data = data
        self.kept: dict[str, tuple[Any, Any]] = {}  # Work worth keeping, and what it was done for.
        self._is_copy = False
        self._watched: tuple[Table, int] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _Source, (self.data,)

    def watch(self, table: Table, threads: int) -> None:
        """For before each use of the cells. Notes them the first time, and later raises if they have changed."""
        if self._watched is not None:
            self._check_unchanged(threads)
        elif not self._is_copy:
            self._watched = (table, table.checksum(threads))

    def take_copy(self, threads: int) -> None:
        if self._is_copy:
            return
        self._check_unchanged(threads)
        data = self.data if is_frame(self.data) else matrix_of(self.data)
        if not is_frame(data) or library_of(data) != "pyarrow":  # Arrow's tables never change.
            self.data, self.kept = copy.deepcopy(data), {}
        self._is_copy, self._watched = True, None

    def _check_unchanged(self, threads: int) -> None:
        if self._watched is not None and self._watched[0].checksum(threads) != self._watched[1]:
            raise InputError(
                "the data has changed since this Dataset was first used; make a new Dataset for the new values, or "
                "keep the old ones by calling construct() before changing them"
            )


class Dataset:
    """Rows and their labels.

    The data is not copied where the engine can read it in place, unless `construct` is called.
    A validation set is always read and binned as its training set is, whatever `reference` and `free_raw_data` say.
    """

    def __init__(
        self,
        data: Data,
        label: Data | None = None,
        reference: Dataset | None = None,
        weight: Data | None = None,
        group: Data | None = None,
        init_score: Data | None = None,
        feature_name: Sequence[str] | str = "auto",
        categorical_feature: Sequence[str | int] | str = "auto",
        params: Mapping[str, Any] | None = None,
        free_raw_data: bool = True,
        position: Data | None = None,
    ) -> None:
        if group is not None or position is not None:
            raise InputError("group and position are for ranking, which foldboost does not support")
        self._source = _Source(data)
        self.reference = reference
        self.feature_name = feature_name
        self.categorical_feature = categorical_feature
        self.params = dict(params or {})
        self.free_raw_data = free_raw_data
        self.used_indices: NDArray[np.uint32] | None = None
        self._whole_rows = 0  # Of the labels that a subset was cut from.
        self.label: NDArray[np.float64] | None = None
        self.weight: NDArray[np.float64] | None = None
        self.init_score: NDArray[np.float64] | None = None
        self.set_label(label).set_weight(weight).set_init_score(init_score)

    @property
    def data(self) -> Data:
        return self._source.data

    def construct(self) -> Dataset:
        """Takes a copy of the data, and of its reference's, so that the caller may change theirs.

        The columns' faults show now. They are binned when first trained on.
        """
        self._owning()._inputs(canonical(self.params))
        return self

    def create_valid(self, data: Data, label: Data | None = None, **arguments: Any) -> Dataset:
        return Dataset(data, label, reference=self, **arguments)

    def subset(self, used_indices: Data, params: Mapping[str, Any] | None = None) -> Dataset:
        """Those rows, in rising order, sharing this set's columns."""
        rows = np.sort(np.asarray(used_indices))
        count = self.num_data() if self.label is None else len(self.label)
        if rows.ndim != 1 or rows.dtype.kind not in "iu" or not rows.size or rows[0] < 0 or rows[-1] >= count:
            raise InputError(f"a subset or a fold needs a list of row numbers from 0 to {count - 1}")
        part = copy.copy(self)
        part._whole_rows = self._whole_rows or count
        part.params = {**self.params, **(params or {})}
        part.used_indices = rows.astype(np.uint32) if self.used_indices is None else self.used_indices[rows]
        for name in _FIELDS:
            values = getattr(self, name)
            if values is not None and values.size % count != 0:
                raise InputError(f"the data has {count} rows, but its {name} has {len(values)}")
            if values is not None:
                setattr(part, name, (values if len(values) == count else values.reshape(-1, count).T)[rows])
        return part

    def num_data(self) -> int:
        return self._inputs(canonical(self.params)).table.rows if self.used_indices is None else len(self.used_indices)

    def num_feature(self) -> int:
        return len(self.get_feature_name())

    def get_feature_name(self) -> list[str]:
        return list(self._inputs(canonical(self.params)).schema.names)

    def set_feature_name(self, feature_name: Sequence[str] | str) -> Dataset:
        self.feature_name = feature_name
        return self

    def set_categorical_feature(self, categorical_feature: Sequence[str | int] | str) -> Dataset:
        self.categorical_feature = categorical_feature
        return self

    def set_reference(self, reference: Dataset) -> Dataset:
        self.reference = reference
        return self

    def get_params(self) -> dict[str, Any]:
        return dict(self.params)

    def get_field(self, field_name: str) -> NDArray[np.float64] | None:
        values: NDArray[np.float64] | None = getattr(self, _checked_field(field_name))
        return values

    def set_field(self, field_name: str, data: Data | None) -> Dataset:
        values = None if data is None else float_array(data, _checked_field(field_name))
        if values is not None and values.ndim != 1 and values.size == len(values):
            values = values.ravel()
        if values is not None and values.ndim != 1 and field_name != "init_score":
            raise InputError(f"the {field_name} must have one number for each row, but its shape is {values.shape}")
        setattr(self, _checked_field(field_name), values)
        return self

    def get_label(self) -> NDArray[np.float64] | None:
        return self.label

    def get_weight(self) -> NDArray[np.float64] | None:
        return self.weight

    def get_init_score(self) -> NDArray[np.float64] | None:
        return self.init_score

    def set_label(self, label: Data | None) -> Dataset:
        return self.set_field("label", label)

    def set_weight(self, weight: Data | None) -> Dataset:
        return self.set_field("weight", weight)

    def set_init_score(self, init_score: Data | None) -> Dataset:
        return self.set_field("init_score", init_score)

    def _owning(self) -> Dataset:
        threads = max(int(canonical(self.params).get("num_threads", 0)), 0)
        for each in (self, self.reference or self):
            each._source.take_copy(threads)
        return self

    def _inputs(self, params: Mapping[str, Any], earlier: Schema | None = None) -> Inputs:
        """The columns for training on."""
        categorical = self.categorical_feature
        if isinstance(categorical, str) and categorical == "auto":
            categorical = params.get("categorical_feature", categorical)
        purpose = [_frozen(self.feature_name), _frozen(categorical), earlier]
        kept = self._source.kept.get("inputs")
        if kept is None or kept[0] != purpose:
            kept = self._source.kept["inputs"] = (
                purpose,
                training_inputs(self.data, self.feature_name, categorical, earlier),
            )
        inputs: Inputs = kept[1]
        return inputs

    def _table(self, training: Dataset, inputs: Inputs) -> Table:
        """The columns for scoring, read as the training set's were."""
        if self.data is training.data:
            return inputs.table
        kept = self._source.kept.get("table")
        if kept is None or kept[0] is not inputs.schema:
            kept = self._source.kept["table"] = (inputs.schema, inputs.schema.table(self.data))
        table: Table = kept[1]
        return table


def _checked_field(name: str) -> str:
    if name not in _FIELDS:
        raise InputError(f"a Dataset has no field '{name}'; it has {', '.join(_FIELDS)}")
    return name


def _frozen(names: Any) -> Any:
    return names if names is None or isinstance(names, str) else list(names)
