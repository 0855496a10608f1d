"""From a dictionary of parameters to the names and texts that the engine parses."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from foldboost import _native


def canonical(params: Mapping[str, Any] | None) -> dict[str, Any]:
    """The parameters that are not None, under their main names.

    As in LightGBM, a main name beats an alias, and a shorter alias beats a longer one.
    """
    given = params or {}
    chosen: dict[str, str] = {}
    for name, value in given.items():
        main = _native.canonical_param(name)
        if value is not None:
            chosen[main] = min(name, chosen.get(main, name), key=lambda each: (each != main, len(each), each))
    return {main: given[name] for main, name in chosen.items()}


def text_of(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, set | frozenset):
        value = sorted(value)
    return json.dumps(value, default=_plain)


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, set | frozenset | range):
        return sorted(value)
    raise _native.InputError(f"a parameter cannot be a {type(value).__name__}")


def param_list(params: Mapping[str, Any]) -> list[tuple[str, str]]:
    return [(name, text_of(value)) for name, value in params.items()]


def parse(params: Mapping[str, Any]) -> _native.Params:
    """Checks canonical parameters, with LightGBM's default metric where the command line has another."""
    given = {name: value for name, value in params.items() if name != "categorical_feature"}
    if callable(given.get("objective")):
        given["objective"] = "custom"
    parsed = _native.Params(param_list(given))
    if parsed.objective == "binary" and given.get("metric", "") in ("", [], ()):
        return _native.Params(param_list({**given, "metric": "binary_logloss"}))
    return parsed
