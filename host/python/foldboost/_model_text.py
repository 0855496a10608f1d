"""The last lines of a model in LightGBM's text format, which say how a frame's columns become the trees' inputs."""

from __future__ import annotations

import json
from typing import Any

import numpy as np

from foldboost._columns import Array
from foldboost._native import Forest, InputError
from foldboost._schema import Schema

_LEVELS = "\npandas_categorical:"

# LightGBM skips this line. It has the names as they were given, and which inputs the levels are for.
_SCHEMA = "\nfoldboost_columns:"

_NAMES = "\nfeature_names="
_END_OF_TREES = "\nend of trees\n"


def importance_of(forest: Forest, importance_type: str, rounds: int) -> Array:
    if importance_type not in ("split", "gain"):
        raise InputError(f"importance_type must be 'split' or 'gain', not '{importance_type}'")
    gain, splits = forest.importance(rounds)
    return gain if importance_type == "gain" else splits


def _importance_lines(names: list[str], values: Array) -> str:
    """Lists the inputs that are used, as LightGBM does: in whole numbers, and the greatest first."""
    whole = np.trunc(values)
    ranked = np.argsort(-whole, kind="stable")[: np.count_nonzero(whole > 0)]
    lines = (f"{names[i]}={int(value)}\n" for i, value in zip(ranked.tolist(), whole[ranked].tolist(), strict=True))
    return f"\nfeature_importances:\n{''.join(lines)}"


def write_model(forest: Forest, schema: Schema, levels: list[list[Any]], importance_type: str) -> str:
    text = forest.to_lightgbm()  # It may be hundreds of megabytes, so it is cut by position and joined once.
    names_at = text.index(_NAMES) + len(_NAMES)
    trees_end = text.rindex(_END_OF_TREES) + len(_END_OF_TREES)
    parameters, _, coded = text[trees_end:].rpartition(_LEVELS)
    if json.loads(coded):
        name = next(iter(json.loads(forest.lightgbm_maps())["categories"]))
        raise InputError(
            f"LightGBM's format cannot hold the categories of '{name}', which are not all whole numbers from 0 to "
            "2^31; train on it as a pandas category, or pickle the model"
        )
    names = text[names_at : text.index("\n", names_at)].split(" ")
    importance = _importance_lines(names, importance_of(forest, importance_type, forest.rounds))
    columns = {"names": schema.names, "sources": schema.sources, "levels": sorted(schema.levels)}
    text = text[:trees_end]  # The whole is freed before the result is made.
    return f"{text}{importance}{parameters}{_SCHEMA}{json.dumps(columns)}\n{_LEVELS}{json.dumps(levels)}\n"


def read_model(text: str) -> tuple[Forest, Schema]:
    forest = Forest.from_lightgbm(text.encode("utf-8", errors="replace"))
    text = text[text.rindex("\nend of trees") :]
    if "\nparameters:" in text and "\nend of parameters" not in text:
        raise InputError("the model is damaged: it ends inside its parameters")
    try:
        levels = [_checked(each, str | int | float) for each in _json_after(_LEVELS, text) or []]
        columns = _json_after(_SCHEMA, text)
        if columns is None or (levels and not columns["levels"]):
            schema = Schema(forest.names, forest.names, unplaced=levels)
        else:
            placed = dict(zip(_checked(columns["levels"], int), levels, strict=True))
            schema = Schema(_checked(columns["names"], str), _checked(columns["sources"], str), placed)
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise InputError(f"the model is damaged: its columns' description cannot be read ({error})") from error
    if not len(schema.names) == len(schema.sources) == forest.width:
        raise InputError("the model is damaged: it has the wrong number of names")
    return forest, schema


def _json_after(key: str, text: str) -> Any:
    _, found, rest = text.rpartition(key)
    return json.loads(rest.partition("\n")[0]) if found else None


def _checked(items: Any, kind: Any) -> list[Any]:
    if not isinstance(items, list) or not all(issubclass(each, kind) for each in set(map(type, items))):
        raise TypeError("a list holds a value of the wrong type")
    return items
