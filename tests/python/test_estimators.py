import pickle

import lightgbm
import numpy as np
import pytest
from samples import QUIET, frame, matrix
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import foldboost as fb


@pytest.mark.parametrize("estimator", [fb.FoldBoostClassifier, fb.FoldBoostRegressor])
def test_scikit_learns_checks(estimator):
    check_estimator(estimator(n_jobs=1), on_skip=None)


def test_the_arguments_are_lightgbms():
    assert fb.LGBMClassifier().get_params() == {**lightgbm.LGBMClassifier().get_params(), "subsample_freq": 1}


def test_a_grid_search_over_a_pipeline_reaches_any_parameter():
    x, y = matrix("regression", rows=500)
    pipeline = make_pipeline(StandardScaler(), fb.FoldBoostRegressor(n_estimators=20, max_bin=2, **QUIET))
    search = GridSearchCV(pipeline, {"foldboostregressor__max_bin": [2, 63], "foldboostregressor__cat_l2": [3]}, cv=2)
    best = clone(search.fit(x, y).best_estimator_[-1]).get_params()
    assert (best["max_bin"], best["cat_l2"]) == (63, 3)


@pytest.mark.parametrize("class_weight", [None, "balanced", {"low": 3, "mid": 1, "top": 0.5}], ids=str)
def test_classes_and_their_weights_are_as_in_lightgbm(class_weight):
    x, y = matrix("multiclass")
    names = np.array(["top", "low", "mid"])[y.astype(int)]
    arguments = {"n_estimators": 3, "num_leaves": 5, "class_weight": class_weight, **QUIET}
    ours, theirs = (engine.LGBMClassifier(**arguments).fit(x, names) for engine in (fb, lightgbm))
    np.testing.assert_allclose(ours.predict_proba(x), theirs.predict_proba(x), atol=1e-3)
    np.testing.assert_array_equal(ours.predict(x), theirs.predict(x))
    np.testing.assert_array_equal(ours.feature_importances_, theirs.feature_importances_)


def test_early_stopping_watches_eval_metric():
    (table, y), (valid, valid_y) = frame(), frame(500, seed=1)
    for sets in ({"eval_set": [(table, y), (valid, valid_y)]}, {"eval_X": (table, valid), "eval_y": (y, valid_y)}):
        model = fb.FoldBoostClassifier(n_estimators=500, **QUIET)
        model.fit(table, y, eval_metric="auc", callbacks=[fb.early_stopping(10, verbose=False)], **sets)
        assert list(model.evals_result_) == ["training", "valid_1"]
        assert list(model.evals_result_["valid_1"]) == ["auc", "binary_logloss"]
        assert model.best_iteration_ == model.n_estimators_ == np.argmax(model.evals_result_["valid_1"]["auc"]) + 1
        scores = model.predict_proba(valid[valid.columns[::-1]])[:, 1]
        assert model.best_score_["valid_1"]["auc"] == pytest.approx(roc_auc_score(valid_y, scores))


def squared_error(labels, predictions):
    return predictions - labels, np.ones(len(labels))


def test_a_custom_objective_and_metric_and_an_initial_model():
    x, y = matrix("regression")
    custom = fb.FoldBoostRegressor(n_estimators=4, num_leaves=4, objective=squared_error, **QUIET)
    custom.fit(x, y, eval_set=[(x, y)], eval_metric=lambda labels, found, weight: ("rows", len(found), weight is None))
    assert custom.best_score_["training"]["rows"] == len(y)
    half = fb.FoldBoostRegressor(n_estimators=2, num_leaves=4, boost_from_average=False, **QUIET)
    whole = clone(half).fit(x, y, init_model=half.fit(x, y))
    np.testing.assert_allclose(pickle.loads(pickle.dumps(custom)).predict(x), whole.predict(x), atol=1e-3)


def test_bad_labels_and_parameters_are_named():
    x, y = matrix(rows=100)
    model = fb.FoldBoostClassifier()
    with pytest.raises(fb.InputError, match="row 3 is missing"):
        model.fit(x, np.array(["a", "b", None, "a"] * 25, object))
    with pytest.raises(fb.InputError, match="label 2"):
        model.fit(x, y, eval_set=[(x, y + 1)])
    with pytest.raises(fb.InputError, match="unknown parameter 'num_leafs'"):
        model.set_params(num_leafs=3).fit(x, y)


@pytest.mark.parametrize("objective", ["rmse", "l2_root", "mse", lambda y, scores: (scores - y, np.ones(len(y)))])
def test_a_regressors_default_metric_is_lightgbms(objective):
    (x, y), (valid_x, valid_y) = matrix("regression", 300), matrix("regression", 300, seed=1)
    ours, theirs = (
        engine.LGBMRegressor(objective=objective, n_estimators=3, **QUIET).fit(x, y, eval_X=valid_x, eval_y=valid_y)
        for engine in (fb, lightgbm)
    )
    assert ours.best_score_["valid_0"] == pytest.approx(dict(theirs.best_score_["valid_0"]), rel=1e-3)
