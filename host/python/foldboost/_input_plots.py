"""The plots of what went into a run: its inputs, and a sweep's parameters. foldboost.plots offers them."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.ticker import MaxNLocator
from scipy.stats import rankdata

from foldboost import _native
from foldboost._columns import Array
from foldboost._figure import Plot, drawing, name_rows
from foldboost._plotted import NothingToPlot, RunView, columns, numbers, study_of

_FEWEST_TRIALS = 3  # For importance.
_SWARM_BINS = 50


def importance(run: Any, top: int = 25) -> Plot:
    """The inputs with the most gain, and its standard deviation over the folds."""
    table = columns(RunView.of(run).native.importance)
    if not table:
        raise NothingToPlot("the run has no model")
    words = table["feature"].words or []
    names = [words[code] for code in table["feature"].cells()[:top]]
    with drawing("Importance", "gain, with its spread over the folds", bars=len(names)) as (figure, axes):
        gains, spreads = numbers(table["gain"])[:top], numbers(table["gain_std"])[:top]
        axes.barh(range(len(names)), gains, xerr=spreads, error_kw={"linewidth": 0.8})
        axes.set_xlim(left=0)
        name_rows(axes, names)
    return figure


def _matrix(table: _native.Table, keep_text: bool = True) -> Array:
    blank = np.full(table.rows, np.nan)
    return np.column_stack([numbers(each) if keep_text or each.words is None else blank for each in table.columns])


def _swarm(contributions: Array) -> Array:
    """Offsets across a row, which spread its points where they crowd."""
    bins = np.digitize(contributions, np.linspace(contributions.min(), contributions.max(), _SWARM_BINS))
    crowds = np.bincount(bins)[bins]
    return np.random.default_rng(0).uniform(-0.4, 0.4, len(bins)) * np.sqrt(crowds / crowds.max())


def shap_summary(run: Any, top: int = 20) -> Plot:
    """SHAP values of the run's sample of rows, each from the fold that scored it. With several classes, their sizes."""
    parts = _native.explain(RunView.of(run).native)
    if not parts:
        raise NothingToPlot("the run has no model, or no sample of its rows")
    names = parts[0][0].names
    values = np.vstack([_matrix(part[0], keep_text=False) for part in parts])
    shap = np.vstack([_matrix(part[1]) for part in parts]).reshape(len(values), -1, len(names) + 1)[:, :, :-1]
    sizes = np.abs(shap).sum(axis=1).mean(axis=0)
    order = np.argsort(-sizes, kind="stable")[:top]
    with drawing(f"SHAP summary of {len(values)} rows", bars=len(order)) as (figure, axes):
        if shap.shape[1] > 1:
            axes.barh(range(len(order)), sizes[order])
            axes.set_xlabel("mean absolute contribution, summed over the classes")
        else:
            x = shap[:, 0, order].T
            y = [row + _swarm(own) for row, own in enumerate(x)]
            ranks = rankdata(values[:, order], axis=0, nan_policy="omit") - 0.5
            shades = (ranks / np.maximum((~np.isnan(ranks)).sum(axis=0), 1)).T.ravel()
            colours = colormaps["coolwarm"].with_extremes(bad="dimgrey")
            style: dict[str, Any] = {"vmin": 0, "vmax": 1, "linewidths": 0, "plotnonfinite": True, "rasterized": True}
            points = axes.scatter(x.ravel(), np.ravel(y), 6, shades, cmap=colours, **style)
            bar = figure.colorbar(points, aspect=40, label="the input's value (dark grey: text or missing)")
            bar.set_ticks([0, 1], labels=["low", "high"])
            axes.axvline(0, color="grey", linewidth=0.5)
            axes.set_xlabel("contribution to the raw score")
        name_rows(axes, [names[i] for i in order])
    return figure


def _trials(study: Any, state: str) -> list[Any]:
    return [trial for trial in study.get_trials(deepcopy=False) if trial.state.name == state]


def sweep_history(sweep: Any) -> Plot:
    """Each trial's score and the best so far, from an Optuna study or a sweep's directory."""
    study = study_of(sweep)
    complete = _trials(study, "COMPLETE")
    if not complete:
        raise NothingToPlot("no trial has finished")
    trials, scores = [trial.number for trial in complete], [trial.value for trial in complete]
    best = np.maximum if study.direction.name == "MAXIMIZE" else np.minimum
    with drawing("Sweep history", "trial", "score") as (figure, axes):
        axes.plot(trials, scores, "o", markersize=4, label="complete")
        axes.step(trials, best.accumulate(scores), where="post", label="best so far")
        for state, label, colour in (("PRUNED", "pruned", "grey"), ("FAIL", "failed", "red")):
            if ended := [trial.number for trial in _trials(study, state)]:
                axes.plot(
                    ended, [0.02] * len(ended), "|", color=colour, label=label, transform=axes.get_xaxis_transform()
                )
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.legend()
    return figure


def parameter_importance(sweep: Any) -> Plot:
    """How much each parameter decides the score, by Optuna's estimate."""
    study = study_of(sweep)
    complete = _trials(study, "COMPLETE")
    if len(complete) < _FEWEST_TRIALS or len({trial.value for trial in complete}) == 1:
        raise NothingToPlot(f"this needs {_FEWEST_TRIALS} finished trials whose scores are not all the same")
    from optuna.importance import get_param_importances  # noqa: PLC0415

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        shares = get_param_importances(study)
    with drawing("Parameter importance", "share", bars=len(shares)) as (figure, axes):
        axes.bar_label(axes.barh(range(len(shares)), list(shares.values())), fmt="%.2f", padding=3)
        name_rows(axes, list(shares))
    return figure
