"""Each plot draws the right numbers, and a report holds those that apply."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import foldboost as fb

pytest.importorskip("matplotlib")

PARAMS = {"num_iterations": 30, "num_leaves": 7, "verbosity": -1}
RNG = np.random.default_rng(0)
FRAME = pd.DataFrame({"t": RNG.permutation(2000), "x": RNG.normal(size=2000), "shop": RNG.choice(list("abc"), 2000)})
FRAME["w"] = RNG.integers(1, 4, 2000)
FRAME["y"] = (RNG.logistic(size=2000) < 2 * FRAME.x + (FRAME.shop == "a") - 1).astype(int)


@pytest.fixture(scope="module")
def run():
    params = PARAMS | {"early_stopping_round": 3}
    return fb.cross_validate(
        FRAME, "y", params, features="far = x * 2 - mean(x, by=shop)", time="t", weight="w", folds=3
    )


def test_curves_have_the_folds_scores(run):
    lines = fb.plots.learning_curves(run).axes[0].lines
    assert [dot.get_xydata()[0] for dot in lines[1::2]] == pytest.approx(np.c_[run.best_iterations, run.fold_scores])
    areas = [metrics.auc(*line.get_data()) for line in fb.plots.roc(run).axes[0].lines[:3]]
    assert areas == pytest.approx(run.fold_scores, abs=0.001)
    own = (FRAME.t >= 500) & (FRAME.t < 1000)
    precision = metrics.average_precision_score(FRAME.y[own], run.oof[own], sample_weight=FRAME.w[own])
    assert fb.plots.precision_recall(run).axes[0].lines[0].get_label() == f"fold 1: AP {precision:.4f}"


def test_counts_and_bins(run):
    scored = FRAME.assign(p=run.oof).dropna()
    counts = metrics.confusion_matrix(scored.y, scored.p >= 0.3, sample_weight=scored.w).ravel()
    assert [text.get_text() for text in fb.plots.confusion_matrix(run, 0.3).axes[0].texts] == [f"{n:,}" for n in counts]
    assert [bar.get_width() for bar in fb.plots.class_counts(run).axes[0].patches] == FRAME.y.value_counts().tolist()

    expected = [
        metrics.roc_auc_score(part.y, part.p, sample_weight=part.w) for _, part in scored.groupby(scored.t // 100)
    ]
    assert fb.plots.score_over_time(run).axes[0].lines[0].get_ydata() == pytest.approx(expected)
    bins = scored.groupby((scored.p.rank(method="max") - 1) // 100)
    expected = np.array([np.average(part[["p", "y"]], axis=0, weights=part.w) for _, part in bins])
    assert fb.plots.calibration(run).axes[0].lines[0].get_xydata() == pytest.approx(expected)


def test_importance_and_shap_values(run):
    axes = fb.plots.importance(run).axes[0]
    assert [label.get_text() for label in axes.get_yticklabels()] == run.importance.feature.tolist()
    assert [bar.get_width() for bar in axes.patches] == run.importance.gain.tolist()

    sample = FRAME.assign(fold=run.oof_table.fold)[::4].dropna()
    expected = pd.concat(run.model.contributions(rows, fold=k) for k, rows in sample.groupby("fold"))
    axes = fb.plots.shap_summary(run).axes[0]
    names = [label.get_text() for label in axes.get_yticklabels()]
    assert names == expected.drop(columns="expected_value").abs().mean().sort_values(ascending=False).index.tolist()
    assert np.asarray(axes.collections[0].get_offsets()[:, 0]) == pytest.approx(expected[names].to_numpy().T.ravel())


def plots_in(path):
    return set(re.findall(r'<figure id="(\w+)"', path.read_text()))


def test_a_report_is_the_same_from_a_run_and_from_its_directory(run, tmp_path):
    run.save(tmp_path / "run")
    assert fb.report(tmp_path / "run").read_text() == fb.report(run, tmp_path / "page.html").read_text()
    assert plots_in(tmp_path / "page.html") == set(fb.plots.__all__) - {"sweep_history", "parameter_importance"}
    assert fb.plots.roc(run)._repr_svg_().startswith("<svg")
    with pytest.raises(fb.InputError, match="not a web page"):
        fb.report(run, tmp_path / "run/oof.csv")


def test_a_report_leaves_out_what_does_not_apply(run, tmp_path):
    page = tmp_path / "page.html"
    amounts = fb.cross_validate(FRAME, "x", PARAMS, folds=2)
    assert plots_in(fb.report(amounts, page)) == {"learning_curves", "importance", "shap_summary", "calibration"}
    with pytest.raises(fb.InputError, match="no classes"):
        fb.plots.roc(amounts)
    assert plots_in(fb.report(fb.fit(FRAME, "shop", PARAMS), page)) == {"importance", "shap_summary"}
    assert plots_in(fb.report(fb.blend([amounts, amounts]), page)) == {"calibration"}


def test_the_plots_of_a_study():
    optuna = pytest.importorskip("optuna")
    study = optuna.create_study(direction="minimize", sampler=optuna.samplers.RandomSampler(0))
    study.optimize(lambda trial: trial.suggest_float("much", 0, 1) + trial.suggest_float("little", 0, 1) / 100, 40)
    scores = [trial.value for trial in study.trials]
    assert fb.plots.sweep_history(study).axes[0].lines[1].get_ydata() == pytest.approx(pd.Series(scores).cummin())
    assert [label.get_text() for label in fb.plots.parameter_importance(study).axes[0].get_yticklabels()] == [
        "much",
        "little",
    ]


def test_the_plots_of_an_estimator():
    x = FRAME[["x", "t", "w"]].rename(columns={"x": "$x^$"})
    model = fb.LGBMClassifier(n_estimators=5, importance_type="gain").fit(x, FRAME.y, eval_set=[(x, FRAME.y)])
    axes = fb.plot_importance(model, max_num_features=2)
    assert [bar.get_width() for bar in axes.patches] == sorted(model.feature_importances_)[-2:]
    assert axes.get_yticklabels()[-1].get_text() == "$x^$"
    axes.figure.canvas.draw()
    assert list(fb.plot_metric(model).lines[0].get_ydata()) == model.evals_result_["valid_0"]["binary_logloss"]
    with pytest.raises(fb.InputError, match="no curve of 'auc'"):
        fb.plot_metric(model.evals_result_, "auc")
