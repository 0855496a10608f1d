"""What compare.py reports: medians over its repeats, as a table and as a chart of score against time."""

from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from engines import Job

CHART_POINTS = 40


@dataclass
class Result:
    workload: str
    engine: str
    device: str
    threads: int
    rounds: int
    metric: str
    failure: str = ""
    version: str = ""
    folds: int = 0
    seconds: dict[str, float] = field(default_factory=dict)
    ratios: dict[str, list[float]] = field(
        default_factory=dict
    )  # For each stage and repeat, its time over foldboost's.
    scores: list[float] = field(default_factory=list)  # For each repeat, the mean over the folds.
    peak_mb: float = 0
    curve: list[tuple[float, float]] = field(default_factory=list)  # Seconds of training, spread evenly, and the score.


def _stages(run: dict[str, Any]) -> dict[str, float]:
    seconds = run["seconds"]
    return {"binning": seconds["binning"], "training": seconds["training"], "job": sum(seconds.values())}


def summarise(workload: str, job: Job, engine: str, runs: list[dict[str, Any]], ours: list[dict[str, Any]]) -> Result:
    result = Result(
        workload, engine, job.device, job.threads, job.rounds, job.params["metric"], runs[-1].get("failure", "")
    )
    if result.failure:
        return result
    result.version, result.folds = runs[0]["version"], len(runs[0]["curves"])
    for stage in _stages(runs[0]):
        result.seconds[stage] = round(median(_stages(run)[stage] for run in runs), 4)
        if "failure" not in ours[-1]:
            pairs = zip(runs, ours, strict=True)
            result.ratios[stage] = [round(_stages(run)[stage] / _stages(own)[stage], 2) for run, own in pairs]
    curves = np.mean([run["curves"] for run in runs], axis=1)
    result.scores = [round(score, 5) for score in curves[:, -1]]
    result.peak_mb = round(median(run["peak_mb"] for run in runs))
    length = curves.shape[1]
    for done in np.unique(np.linspace(1, length, CHART_POINTS, dtype=int)):
        result.curve.append(
            (round(result.seconds["training"] * done / length, 4), round(curves[:, done - 1].mean(), 5))
        )
    return result


def _cells(result: Result) -> list[str]:
    if result.failure:
        return [f"did not run: {result.failure}".replace("|", "/")]
    cells = []
    for stage, seconds in result.seconds.items():
        ratios = result.ratios.get(stage) if result.engine != "foldboost" else None
        spread = (
            f", {min(ratios):.1f} to {max(ratios):.1f}" if ratios and len(ratios) > 1 and stage == "training" else ""
        )
        cells.append(f"{seconds:.3g}" + (f" ({median(ratios):.1f}x{spread})" if ratios else ""))
    score = f"{result.metric} {np.mean(result.scores):.4f}"
    return [
        *cells,
        score + (f" ± {np.ptp(result.scores) / 2:.4f}" if len(result.scores) > 1 else ""),
        f"{result.peak_mb}",
    ]


def print_table(results: list[Result], *, header: bool) -> None:
    if header:
        print(
            "| Workload | Engine | Binning, s | Training, s | Whole job, s | Held-out score | Peak MB |\n"
            + "|---" * 7
            + "|"
        )
    for result in results:
        job = f"{result.workload}, {result.folds} x {result.rounds} rounds" if result.engine == "foldboost" else ""
        print("| " + " | ".join([job, result.engine, *_cells(result)]) + " |", flush=True)


def draw_chart(results: list[Result], path: Path) -> None:
    import matplotlib as mpl  # noqa: PLC0415
    from matplotlib.figure import Figure  # noqa: PLC0415

    workloads = list(dict.fromkeys(result.workload for result in results))
    engines = list(dict.fromkeys(result.engine for result in results))
    across = min(len(workloads), 4 if len(workloads) > 6 else 3)  # noqa: PLR2004
    down = -(-len(workloads) // across)
    figure = Figure(figsize=(3.4 * across, 2.6 * down + 0.3), layout="constrained")
    lines = {}
    for index, workload in enumerate(workloads):
        axes = figure.add_subplot(down, across, index + 1)
        for result in results:
            if result.workload != workload or result.failure:
                continue
            seconds, scores = zip(*result.curve[len(result.curve) // 10 :], strict=True)
            colour = f"C{engines.index(result.engine)}"
            (lines[result.engine],) = axes.plot(seconds, scores, color=colour, marker="o", markevery=[-1], markersize=4)
            axes.set(xlabel="seconds of training", ylabel=result.metric)
        axes.set_title(workload, parse_math=False)
        axes.set_xlim(left=0)
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(lines.values(), lines.keys(), loc="outside upper center", ncols=len(lines), frameon=False)
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "foldboost"}):
        figure.savefig(path, dpi=110)
