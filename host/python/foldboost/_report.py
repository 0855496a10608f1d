"""A run or a sweep as one HTML page, which has no script and loads nothing."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from html import escape
from pathlib import Path
from typing import Any

from foldboost import _native, plots
from foldboost._figure import Plot
from foldboost._plotted import JOURNAL, NothingToPlot, RunView, is_study, study_of

_BEST_TRIALS = 10

_PAGE = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<title>{title}</title>
<style>
body {{ font: 15px/1.4 system-ui, sans-serif; color: #222; background: white }}
body {{ max-width: 1240px; margin: auto; padding: 16px }}
h1 {{ overflow-wrap: anywhere }}
.tables {{ display: flex; flex-wrap: wrap; gap: 16px 48px; align-items: start; margin-bottom: 32px; overflow-x: auto }}
.plots {{ display: grid; grid-template-columns: repeat(auto-fill, minmax(min(480px, 100%), 1fr)); gap: 24px }}
figure {{ margin: 0 }}
svg {{ width: 100%; height: auto }}
table {{ border-collapse: collapse; font-variant-numeric: tabular-nums }}
caption {{ font-weight: bold; text-align: left }}
th, td {{ padding: 2px 16px 2px 0; border-bottom: 1px solid #ddd; text-align: left }}
th, summary {{ font-weight: normal; color: #555 }}
</style>
</head>
<body>
<h1>{title}</h1>
{body}
</body>
</html>
"""


def _text(value: object) -> str:
    return escape("" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value))


def _table(caption: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = ["".join(f"<th>{_text(name)}</th>" for name in header)]
    lines += ["".join(f"<td>{_text(cell)}</td>" for cell in row) for row in rows]
    return f"<table><caption>{_text(caption)}</caption>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>"


def _section(tables: Iterable[str], draws: dict[str, Callable[[], Plot]]) -> str:
    figures = []
    for name, draw in draws.items():
        with suppress(NothingToPlot):
            figures.append(f'<figure id="{name}" aria-label="{name.replace("_", " ")}">{draw().svg()}</figure>')
    return f'<div class="tables">{"".join(tables)}</div>\n<div class="plots">{"".join(figures)}</div>\n'


def _scores(metrics: dict[str, Any]) -> Iterator[tuple[str, object]]:
    metric = metrics["metric"]
    yield f"mean {metric}", metrics["mean"]
    yield "standard deviation", metrics["std"]
    yield f"pooled {metric}", metrics["oof"]
    yield "mean before averaging by uid", metrics.get("mean_before_averaging")
    yield "mean with weights fitted on other folds", metrics.get("mean_held_out")
    for part in ("seen", "unseen"):
        if part in metrics:
            yield f"{metric} of {part} uids ({metrics[part]['rows']:,} rows)", metrics[part]["score"]
    yield f"MAP@{metrics.get('top_k')}", metrics.get("map_at_k")
    yield "device", metrics["device"]
    yield "seconds", round(sum(metrics["seconds"].values()), 2)


def _run_tables(metrics: dict[str, Any]) -> Iterator[str]:
    yield _table("Summary", [], [row for row in _scores(metrics) if row[1] is not None])
    folds = {"fold": metrics["fold_numbers"], metrics["metric"]: metrics["folds"], "rounds": metrics["best_iterations"]}
    folds = {name: cells for name, cells in folds.items() if cells}
    yield _table("Folds", list(folds), zip(*folds.values(), strict=False))
    if "runs" in metrics:
        parts = zip(metrics["runs"], metrics["weights"], metrics["run_scores"], strict=True)
        yield _table("Blend of ranks" if metrics["rank"] else "Blend", ["run", "weight", metrics["metric"]], parts)
    yield f"<details><summary>Parameters</summary>{_table('', [], metrics['params'].items())}</details>"


def _run_section(view: RunView, threshold: float | None) -> str:
    draws: dict[str, Callable[[], Plot]] = {
        "learning_curves": partial(plots.learning_curves, view),
        "score_over_time": partial(plots.score_over_time, view),
        "roc": partial(plots.roc, view),
        "precision_recall": partial(plots.precision_recall, view),
        "confusion_matrix": partial(plots.confusion_matrix, view, threshold),
        "class_counts": partial(plots.class_counts, view),
        "importance": partial(plots.importance, view),
        "shap_summary": partial(plots.shap_summary, view),
        "calibration": partial(plots.calibration, view),
    }
    return _section(_run_tables(view.metrics), draws)


def _sweep_section(study: Any) -> str:
    complete = [trial for trial in study.trials if trial.state.name == "COMPLETE"]
    best = sorted(complete, key=lambda trial: trial.value, reverse=study.direction.name == "MAXIMIZE")[:_BEST_TRIALS]
    names = sorted({name for trial in best for name in trial.params})
    rows = [[trial.number, trial.value, *map(trial.params.get, names)] for trial in best]
    caption = f"The best of {len(complete)} complete trials, out of {len(study.trials)}"
    draws: dict[str, Callable[[], Plot]] = {
        "sweep_history": partial(plots.sweep_history, study),
        "parameter_importance": partial(plots.parameter_importance, study),
    }
    return "<h2>Sweep</h2>\n" + _section([_table(caption, ["trial", "score", *names], rows)], draws)


def _page(source: Any, threshold: float | None) -> str:
    is_folder = isinstance(source, str | os.PathLike)
    is_sweep = is_study(source) or (is_folder and Path(source, JOURNAL).is_file())
    title, body = "foldboost sweep", _sweep_section(study_of(source)) if is_sweep else ""
    if not is_sweep or (is_folder and Path(source, "metrics.json").exists()):
        view = RunView(source)
        title = f"foldboost {'sweep' if is_sweep else 'run'}: {view.metrics['target']}"
        body += ("<h2>The best trial</h2>\n" if is_sweep else "") + _run_section(view, threshold)
    return _PAGE.format(title=escape(title), body=body)


def report(source: Any, out: str | os.PathLike[str] | None = None, *, threshold: float | None = None) -> Path:
    """Writes the page for a Run, an Optuna study or the directory of either, as `foldboost report`.

    `out` is by default report.html, in that directory or else in the current one. Returns its path.
    """
    path = Path(out or Path(source if isinstance(source, str | os.PathLike) else "", "report.html"))
    if path.is_file() and path.suffix.lower() not in {".html", ".htm"}:
        raise _native.InputError(f"the report would replace {path}, which is not a web page")
    _native.write_file(path, _page(source, threshold))
    return path
