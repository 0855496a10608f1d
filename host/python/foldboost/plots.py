"""The report's plots, one at a time. Each takes a Run or its directory, and returns a matplotlib figure.

A plot that does not apply, such as the ROC curve of a regression, raises InputError.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import MaxNLocator
from sklearn import metrics

from foldboost import _native
from foldboost._columns import Array
from foldboost._figure import Plot, drawing, name_rows, shown
from foldboost._input_plots import importance, parameter_importance, shap_summary, sweep_history
from foldboost._plotted import NothingToPlot, RunView, columns, numbers

__all__ = [
    "calibration",
    "class_counts",
    "confusion_matrix",
    "importance",
    "learning_curves",
    "parameter_importance",
    "precision_recall",
    "roc",
    "score_over_time",
    "shap_summary",
    "sweep_history",
]

_MOST_LINES = 10  # In a legend, which has that many colours.
_MOST_CLASSES = 30
_MOST_POINTS = 400  # Of a curve.
_MOST_BINS = 20
_FEWEST_BIN_ROWS = 100
_DATES = (3e8, 5e9)  # Times in this range are seconds since 1970, from 1979 to 2128.
_DARK = 0.6  # A cell with more than this share needs white text.


def _legend(axes: Axes, place: Literal["best", "lower right"]) -> None:
    lines = [line for line in axes.lines if line.get_gid()]
    if len(lines) <= _MOST_LINES:
        axes.legend(lines, [str(line.get_label()) for line in lines], loc=place)


def _line(axes: Axes, x: Array, y: Array, label: str) -> Any:
    """Draws a curve through points that are evenly spread along it, so that a million rows make a small file."""
    length = np.cumsum(sum(np.abs(np.diff(v, prepend=v[0])) / (np.ptp(v) or 1) for v in (x, y)))
    kept = np.unique([*np.searchsorted(length, np.linspace(0, length[-1], _MOST_POINTS)), len(x) - 1])
    return axes.plot(x[kept], y[kept], label=label, gid=f"curve-{len(axes.lines)}")[0]


def _bins(view: RunView, key: Array) -> list[Array]:
    """The scored rows in near-equal groups by a rising key, never parting a tie."""
    rows = view.rows[view.weights[view.rows] > 0]
    rows = rows[np.argsort(key[rows], kind="stable")]
    count = int(np.clip(len(rows) // _FEWEST_BIN_ROWS, 2, _MOST_BINS))
    starts = np.searchsorted(key[rows], key[rows[np.arange(1, count) * len(rows) // count]])
    return [part for part in np.split(rows, starts) if len(part)]


def learning_curves(run: Any) -> Plot:
    """Each fold's score by round, with a dot at the round that it kept."""
    view = RunView.of(run)
    if view.native.curves is None:
        raise NothingToPlot("the run has no learning curves")
    fold, seed, rounds, score = map(numbers, view.native.curves.columns[:4])
    with drawing("Learning curves", "round", view.metric) as (figure, axes):
        for number, best in zip(view.metrics["fold_numbers"], view.metrics["best_iterations"], strict=True):
            own = (fold == number) & (seed == seed[0])
            line = _line(axes, rounds[own], score[own], f"fold {number}")
            axes.plot(best, np.interp(best, rounds[own], score[own]), "o", color=line.get_color(), markersize=4)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        _legend(axes, "best")
    return figure


def _one_against_rest(view: RunView) -> Iterator[tuple[str, Array, Array, Array]]:
    """A name, truths, predictions and weights: for each fold, or with several classes, each of the commonest."""
    if view.is_binary:
        for number, rows in view.folds.items():
            yield f"fold {number}", view.labels[rows], view.predictions[rows, 0], view.weights[rows]
        return
    for k in view.commonest(_MOST_LINES):
        truths, weights = view.labels[view.rows] == k, view.weights[view.rows]
        if weights[truths].any():
            yield shown(view.classes[k]), truths, view.predictions[view.rows, k], weights


def roc(run: Any) -> Plot:
    """The ROC curve of each fold, or of each of the commonest classes against the rest."""
    with drawing("ROC", "false positive rate", "true positive rate") as (figure, axes):
        for name, truths, predictions, weights in _one_against_rest(RunView.of(run)):
            false, true, _ = metrics.roc_curve(truths, predictions, sample_weight=weights)
            _line(axes, false, true, f"{name}: AUC {np.trapezoid(true, false):.4f}")
        axes.axline((0, 0), (1, 1), color="grey", linestyle=":")
        _legend(axes, "lower right")
    return figure


def precision_recall(run: Any) -> Plot:
    """Precision against recall, for the same curves as `roc`."""
    with drawing("Precision and recall", "recall", "precision") as (figure, axes):
        for name, truths, predictions, weights in _one_against_rest(RunView.of(run)):
            precision, recall, _ = metrics.precision_recall_curve(truths, predictions, sample_weight=weights)
            _line(axes, recall, precision, f"{name}: AP {-np.diff(recall) @ precision[:-1]:.4f}")
        axes.set_ylim(0, 1.02)
        _legend(axes, "best")
    return figure


def _confusion(view: RunView, threshold: float | None) -> tuple[str, list[str], Array]:
    """A title, the classes, and the weights [actual, predicted]."""
    if view.is_binary or threshold is not None:
        at = view.metrics.get("confusion", {}).get("threshold", 0.5) if threshold is None else threshold
        cut = _native.Confusion(view.native, at)
        counts = np.array([[cut.true_negatives, cut.false_positives], [cut.false_negatives, cut.true_positives]])
        precision = "" if np.isnan(cut.precision) else f", precision {cut.precision:.3f}"
        return f"Confusion matrix at {at:g}: recall {cut.recall:.3f}{precision}", view.classes, counts
    kept = view.commonest(_MOST_CLASSES)
    counts = np.zeros((len(view.classes),) * 2)
    actual, likeliest = view.labels[view.rows].astype(int), view.predictions[view.rows].argmax(axis=1)
    np.add.at(counts, (actual, likeliest), view.weights[view.rows])
    return "Confusion matrix", [view.classes[k] for k in kept], counts[np.ix_(kept, kept)]


def confusion_matrix(run: Any, threshold: float | None = None) -> Plot:
    """Actual against predicted classes, shaded by each row's shares. The threshold is the run's, or else 0.5."""
    title, names, counts = _confusion(RunView.of(run), threshold)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    many = len(names) > _MOST_LINES
    with drawing(title, "predicted", "actual", len(names)) as (figure, axes):
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest")
        name_rows(axes, names)
        axes.set_xticks(range(len(names)), map(shown, names), rotation=0 if len(names) == 2 else 90)  # noqa: PLR2004
        for (row, column), count in np.ndenumerate(counts):
            if count > 0 or not many:
                colour = "white" if shares[row, column] > _DARK else "black"
                text = f"{count:,.0f}" if count % 1 == 0 else f"{count:,.1f}"
                axes.text(column, row, text, ha="center", va="center", color=colour, size=5 if many else 10)
    return figure


def class_counts(run: Any) -> Plot:
    """The rows of each class, before any resampling."""
    view = RunView.of(run)
    kept = view.commonest(_MOST_CLASSES)
    counts = view.class_counts[kept]
    with drawing("Class counts", "rows", shown(view.metrics["target"]), len(kept)) as (figure, axes):
        texts = [f"{count:,} ({count / len(view.labels):.2%})" for count in counts]
        axes.bar_label(axes.barh(range(len(kept)), counts), texts, padding=3)
        axes.set_xlim(0, 1.35 * counts.max())
        name_rows(axes, [view.classes[k] for k in kept])
    return figure


def calibration(run: Any) -> Plot:
    """The mean outcome against the mean prediction, in equal bins. With several classes, of the likeliest."""
    view = RunView.of(run)
    predicted, actual = view.predictions.max(axis=1), view.labels
    if view.predictions.shape[1] > 1:
        actual = view.predictions.argmax(axis=1) == view.labels
    means = [
        [np.average(values[rows], weights=view.weights[rows]) for rows in _bins(view, predicted)]
        for values in (predicted, actual)
    ]
    with drawing("Calibration", "mean prediction", "mean outcome") as (figure, axes):
        axes.plot(*means, "o-", markersize=4)
        axes.axline((means[0][0],) * 2, slope=1, color="grey", linestyle=":")
    return figure


def score_over_time(run: Any) -> Plot:
    """The metric in equal bins of the time column. A bin with one class has no AUC, and leaves a gap."""
    view = RunView.of(run)
    details = columns(view.native.oof_details)
    if "time" not in details:
        raise NothingToPlot("the run has no scored rows with a time")
    times = numbers(details["time"])
    bins = _bins(view, times)
    middles = np.array([np.median(times[rows]) for rows in bins])
    with drawing("Score over time", shown(view.metrics["time"]), view.metric) as (figure, axes):
        are_dates = _DATES[0] < middles[0] and middles[-1] < _DATES[1]
        x = middles.astype("datetime64[s]") if are_dates else middles
        axes.plot(x, [view.scored.score(rows) for rows in bins], "o-", markersize=4)
        axes.axhline(view.metrics["oof"], color="grey", linestyle=":")
        if are_dates:
            axes.xaxis.set_major_formatter(ConciseDateFormatter(AutoDateLocator()))  # type: ignore[no-untyped-call]
    return figure
