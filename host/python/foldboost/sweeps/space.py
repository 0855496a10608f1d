"""What is searched: parameters under their main names, each with an Optuna distribution."""

from __future__ import annotations

import contextlib
import json
import math
import re
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from foldboost._native import InputError, canonical_param
from foldboost._params import text_of

Space: TypeAlias = dict[str, BaseDistribution]

# The learning rate is left out: pruning compares trials round for round, and so would favour the fastest.
_DEFAULT = {
    "num_leaves": "int(7,255,log)",
    "min_data_in_leaf": "int(5,300,log)",
    "feature_fraction": "float(0.3,1)",
    "bagging_fraction": "float(0.5,1)",
    "lambda_l1": "float(0.001,10,log)",
    "lambda_l2": "float(0.001,100,log)",
}
_NOT_SEARCHED = ("metric", "eval_at", "multi_error_top_k", "num_class", "device", "num_threads", "verbosity")
_RANGE = re.compile(r"\s*(int|float|choice)\s*\((.*)\)\s*", re.DOTALL)
_ITEM = re.compile(r"(?:\[[^\]]*\]|[^,])+")  # A comma in brackets is part of a list.


def default_space(fixed: Mapping[str, str]) -> Space:
    """The usual parameters, less those that the user has fixed or has made idle."""
    taken = set(fixed)
    is_goss = "goss" in (fixed.get("boosting"), fixed.get("data_sample_strategy"))
    if is_goss or fixed.get("bagging_freq") == "0" or taken & {"pos_bagging_fraction", "neg_bagging_fraction"}:
        taken.add("bagging_fraction")
    if taken >= _DEFAULT.keys():
        raise InputError("every parameter of the default search is fixed; say what to search with -s")
    return parse_space((name, text) for name, text in _DEFAULT.items() if name not in taken)


def parse_space(ranges: Iterable[tuple[str, Any]]) -> Space:
    """A range is text as on the command line, a list of choices, or a distribution."""
    space: Space = {}
    for given, extent in ranges:
        name = canonical_param(given.strip())
        if name in _NOT_SEARCHED:
            raise InputError(f"{name} cannot be searched; give it one value")
        if name in space:
            raise InputError(f"{name} has more than one range")
        try:
            space[name] = _distribution(extent)
        except ValueError as error:
            raise InputError(f"the range of {given}, {extent!r}, is not valid: {error}") from None
    return space


def most_leaves(space: Space) -> int:
    """0 if num_leaves is not searched."""
    leaves = space.get("num_leaves")
    values = leaves.choices if isinstance(leaves, CategoricalDistribution) else [getattr(leaves, "high", 0)]
    return min(max((value for value in values if isinstance(value, int)), default=0), 2**31 - 1)


def plain_value(text: str) -> Any:
    """The finite number or the truth value that the text spells, or else the text."""
    with contextlib.suppress(ValueError):
        if isinstance(value := json.loads(text), int | float) and math.isfinite(value):
            return value
    return text


def _distribution(extent: Any) -> BaseDistribution:
    if isinstance(extent, BaseDistribution):
        return extent
    if isinstance(extent, list | range):
        return CategoricalDistribution([plain_value(text_of(choice)) for choice in extent])
    if not (match := isinstance(extent, str) and _RANGE.fullmatch(extent)):
        raise ValueError("write it as int(31,511,log), float(0.3,1) or choice(a,b)")
    kind, items = match[1], [item.strip() for item in _ITEM.findall(match[2])]
    if kind == "choice":
        return CategoricalDistribution([plain_value(item) for item in items])
    if not items[1:] or items[2:] not in ([], ["log"]):
        raise ValueError(f"write it as {kind}(LOW,HIGH) or {kind}(LOW,HIGH,log)")
    if not all(math.isfinite(float(item)) for item in items[:2]):
        raise ValueError("its ends must be finite")
    if kind == "int":
        return IntDistribution(int(items[0]), int(items[1]), log=bool(items[2:]))
    return FloatDistribution(float(items[0]), float(items[1]), log=bool(items[2:]))
