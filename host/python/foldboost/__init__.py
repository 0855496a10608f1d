"""Gradient boosting that trains all folds in one batch, with the same model on the CPU and the GPU.

`cross_validate`, `fit`, `build_features` and `load` are the command line's jobs. The rest follows LightGBM, so that
`import foldboost as lgb` runs its scripts.
"""

import importlib
from typing import TYPE_CHECKING, Any

from foldboost._native import InputError, __version__
from foldboost.booster import Booster, CVBooster
from foldboost.callback import (
    EarlyStopException,
    EvalResult,
    early_stopping,
    log_evaluation,
    record_evaluation,
    reset_parameter,
)
from foldboost.dataset import Dataset
from foldboost.engine import cv, train
from foldboost.jobs import Confusion, Model, Run, build_features, cross_validate, devices, fit, load
from foldboost.workflows import Screening, blend, load_run, screen

if TYPE_CHECKING:
    from foldboost import plots as plots
    from foldboost._report import report as report
    from foldboost.plotting import plot_importance as plot_importance
    from foldboost.plotting import plot_metric as plot_metric
    from foldboost.sklearn import FoldBoostClassifier, FoldBoostRegressor
    from foldboost.sweeps.api import optuna_pruning as optuna_pruning
    from foldboost.sweeps.api import sweep as sweep

__all__ = [
    "Booster",
    "CVBooster",
    "Confusion",
    "Dataset",
    "EarlyStopException",
    "EvalResult",
    "FoldBoostClassifier",
    "FoldBoostRegressor",
    "InputError",
    "Model",
    "Run",
    "Screening",
    "__version__",
    "blend",
    "build_features",
    "cross_validate",
    "cv",
    "devices",
    "early_stopping",
    "fit",
    "load",
    "load_run",
    "log_evaluation",
    "record_evaluation",
    "reset_parameter",
    "screen",
    "train",
]

InputError.__module__ = __name__
InputError.__doc__ = "A fault in the data, the parameters, a feature program or a model file. It is a ValueError."

# Names whose modules import slow libraries, and so are loaded on first use.
_LAZY = {
    "FoldBoostClassifier": ("sklearn", "FoldBoostClassifier"),
    "FoldBoostRegressor": ("sklearn", "FoldBoostRegressor"),
    "LGBMClassifier": ("sklearn", "FoldBoostClassifier"),
    "LGBMRegressor": ("sklearn", "FoldBoostRegressor"),
    "optuna_pruning": ("sweeps.api", "optuna_pruning"),
    "plot_importance": ("plotting", "plot_importance"),
    "plot_metric": ("plotting", "plot_metric"),
    "report": ("_report", "report"),
    "sweep": ("sweeps.api", "sweep"),
}


def __getattr__(name: str) -> Any:
    if name in ("plots", "plotting", "sklearn"):
        return importlib.import_module(f"foldboost.{name}")
    if name not in _LAZY:
        raise AttributeError(f"module 'foldboost' has no attribute '{name}'")
    module, attribute = _LAZY[name]
    return getattr(importlib.import_module(f"foldboost.{module}"), attribute)
