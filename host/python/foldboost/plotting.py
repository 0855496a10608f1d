"""Plots of a Booster or an estimator, with the arguments of LightGBM's. They draw on pyplot's axes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from foldboost._native import InputError

Pair: TypeAlias = tuple[float, float]


def plot_importance(
    booster: Any,
    ax: Axes | None = None,
    height: float = 0.2,
    xlim: Pair | None = None,
    ylim: Pair | None = None,
    title: str | None = "Feature importance",
    xlabel: str | None = "Feature importance",
    ylabel: str | None = "Features",
    importance_type: str = "auto",
    max_num_features: int | None = None,
    ignore_zero: bool = True,
    figsize: Pair | None = None,
    dpi: int | None = None,
    grid: bool = True,
    precision: int | None = 3,
    **kwargs: Any,
) -> Axes:
    """A bar for each input, the greatest on top. "auto" is an estimator's `importance_type`, or else "split"."""
    if importance_type == "auto":
        importance_type = getattr(booster, "importance_type", "split")
    booster = getattr(booster, "booster_", booster)
    values, names = booster.feature_importance(importance_type), booster.feature_name()
    order = [i for i in np.argsort(values, kind="stable") if values[i] > 0 or not ignore_zero]
    if max_num_features is not None and max_num_features > 0:
        order = order[-max_num_features:]

    ax = ax or plt.subplots(figsize=figsize, dpi=dpi)[1]
    bars = ax.barh(range(len(order)), values[order], height=height, **kwargs)
    rounded = importance_type == "gain" and precision is not None
    ax.bar_label(bars, [f"{value:.{precision}f}" if rounded else str(value) for value in values[order]], padding=2)
    ax.set_yticks(range(len(order)), [names[i] for i in order], parse_math=False)
    ax.margins(x=0.15)
    label = xlabel and xlabel.replace("@importance_type@", importance_type)
    return _finished(ax, grid, xlim=xlim, ylim=ylim, title=title, xlabel=label, ylabel=ylabel)


def plot_metric(
    booster: Any,
    metric: str | None = None,
    dataset_names: Sequence[str] | None = None,
    ax: Axes | None = None,
    xlim: Pair | None = None,
    ylim: Pair | None = None,
    title: str | None = "Metric during training",
    xlabel: str | None = "Iterations",
    ylabel: str | None = "@metric@",
    figsize: Pair | None = None,
    dpi: int | None = None,
    grid: bool = True,
) -> Axes:
    """A metric's curve on each set, from a fitted estimator or the dictionary that `record_evaluation` filled."""
    curves = getattr(booster, "evals_result_", booster)
    if not isinstance(curves, dict) or not curves:
        raise InputError("plot_metric needs an estimator fitted with eval_set, or the results of record_evaluation")
    names = list(dataset_names or curves)
    metric = metric or next(iter(curves.get(names[0], ())), "")
    for name in names:
        if metric not in curves.get(name, ()):
            raise InputError(f"there is no curve of '{metric}' for the set '{name}'")

    ax = ax or plt.subplots(figsize=figsize, dpi=dpi)[1]
    for name in names:
        ax.plot(curves[name][metric], label=name)
    ax.legend()
    label = ylabel and ylabel.replace("@metric@", metric)
    return _finished(ax, grid, xlim=xlim, ylim=ylim, title=title, xlabel=xlabel, ylabel=label)


def _finished(ax: Axes, grid: bool, **settings: Any) -> Axes:
    ax.set(**{name: value for name, value in settings.items() if value is not None})
    ax.grid(grid)
    return ax
