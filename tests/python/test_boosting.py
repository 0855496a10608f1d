"""train, cv, Booster and the callbacks."""

import copy
import pickle

import numpy as np
import pytest
from samples import QUIET, frame, matrix
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import TimeSeriesSplit

import foldboost as fb

BINARY = {**QUIET, "objective": "binary"}
(X, Y), (VALID_X, VALID_Y) = matrix(rows=600), matrix(rows=600, seed=1)


def run(params, rounds=200, callbacks=(), **arguments):
    curves = {}
    data = fb.Dataset(X, Y)
    sets = {"valid_sets": [data, fb.Dataset(VALID_X, VALID_Y, reference=data)], "valid_names": ["train", "valid"]}
    model = fb.train(params, data, rounds, callbacks=[fb.record_evaluation(curves), *callbacks], **sets, **arguments)
    return model, curves


def first_stall(curve, patience):
    """The best round, from 1, when a rising curve first goes that long without a new best."""
    return next(best + 1 for n in range(len(curve)) if n - (best := np.argmax(curve[: n + 1])) >= patience)


def test_early_stopping_watches_only_the_first_metric():
    params = {**BINARY, "metric": ["auc", "binary_logloss"], "scale_pos_weight": 30}
    full = run(params)[1]["valid"]
    best = first_stall(full["auc"], 10)
    assert best != first_stall(np.negative(full["binary_logloss"]), 10)
    for model, curves in (
        run(params, callbacks=[fb.early_stopping(10, verbose=False)]),
        run({**params, "early_stopping_rounds": 10}),
        run({**params, "early_stopping_round": 10}, callbacks=[lambda _: None]),
    ):
        assert model.best_iteration == best
        assert curves["valid"]["auc"] == full["auc"][: best + 10]
        assert model.best_score["valid"]["auc"] == pytest.approx(roc_auc_score(VALID_Y, model.predict(VALID_X)))


@pytest.mark.parametrize("keep", [False, True])
def test_prediction_saving_and_importance_all_use_the_best_round(keep):
    model, _ = run({**BINARY, "early_stopping_round": 5}, keep_training_booster=keep)
    short, _ = run(BINARY, model.best_iteration)
    assert model.current_iteration() == model.best_iteration + 5 * keep
    assert model.model_to_string() == short.model_to_string()
    np.testing.assert_array_equal(model.predict(X), short.predict(X))
    np.testing.assert_array_equal(model.feature_importance("gain"), short.feature_importance("gain"))


def test_early_stopping_without_a_validation_set_is_an_error():
    with pytest.raises(fb.InputError, match="validation set"):
        fb.train(BINARY, fb.Dataset(X, Y), callbacks=[fb.early_stopping(3)])


def test_logs_and_a_callback_of_ones_own(capsys):
    seen = []

    def watch(env):
        _, (set_name, metric, value, higher) = env.evaluation_result_list
        assert (set_name, metric, higher) == ("valid", "binary_logloss", False)
        seen.append(value - log_loss(VALID_Y, env.model.predict(VALID_X)))
        if env.iteration == 4:
            raise fb.EarlyStopException(2, env.evaluation_result_list)

    model, _ = run(BINARY, callbacks=[watch, fb.log_evaluation(2)])
    np.testing.assert_allclose(seen, np.zeros(5), atol=1e-6)
    assert model.num_trees() == 3
    assert [line[:20] for line in capsys.readouterr().out.splitlines()] == [f"[{i}]\ttrain's binary_l" for i in (2, 4)]


def test_a_custom_objective_and_metric():
    x, y = matrix("multiclass")

    def softmax(scores, data):
        p = np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True)
        return p - np.eye(3)[data.get_label().astype(int)], 1.5 * p * (1 - p)

    def accuracy(scores, data):
        return "accuracy", np.mean(scores.argmax(axis=1) == data.get_label()), True

    params = {**QUIET, "num_class": 3, "num_leaves": 4, "boost_from_average": False}
    data = fb.Dataset(x, y)
    custom = fb.train({**params, "objective": softmax}, data, 3, [data], feval=accuracy)
    built_in = fb.train({**params, "objective": "multiclass"}, data, 3)
    np.testing.assert_allclose(custom.predict(x), built_in.predict(x, raw_score=True), atol=1e-3)
    assert custom.best_score == {"training": {"accuracy": np.mean(built_in.predict(x).argmax(axis=1) == y)}}
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(custom)).predict(x), custom.predict(x))
    with pytest.raises(fb.InputError, match="gradients"):
        fb.train({**QUIET, "objective": lambda scores, _: (scores[1:], scores)}, data)


def test_early_stopping_watches_a_custom_metric_if_no_other_is_named():
    def peak_at_seven(_, data):
        data.calls = getattr(data, "calls", 0) + 1
        return "peak", -abs(data.calls - 7), True

    assert run({**BINARY, "early_stopping_round": 3}, feval=peak_at_seven)[0].best_iteration == 7


def test_training_in_parts_equals_training_at_once(tmp_path):
    table, y = frame()
    params = {**BINARY, "bagging_fraction": 0.7, "feature_fraction": 0.7, "min_data_per_group": 10}
    whole = fb.train(params, fb.Dataset(table, y), 9).predict(table)
    first = fb.train(params, fb.Dataset(table, y), 4)
    first.save_model(tmp_path / "first.txt")
    reordered = table[table.columns[::-1]].assign(zone=table["zone"].cat.reorder_categories([100, 0, -100]))
    for start in (first, tmp_path / "first.txt"):
        np.testing.assert_allclose(
            fb.train(params, fb.Dataset(reordered, y), 5, init_model=start).predict(table), whole
        )

    booster = fb.Booster({**params, "num_iterations": 2}, fb.Dataset(table, y)).add_valid(fb.Dataset(table, y), "all")
    for _ in range(9):
        booster.update()
    np.testing.assert_allclose(booster.predict(table), whole)
    results = booster.eval_train() + booster.eval_valid() + booster.eval(fb.Dataset(table, y), "new")
    assert [(name, value) for name, _, value, _ in results] == [
        (name, pytest.approx(log_loss(y, whole))) for name in ("training", "all", "new")
    ]


def test_an_initial_model_that_does_not_suit_is_refused_before_training():
    first = fb.train({**BINARY, "min_data_per_group": 5}, fb.Dataset(X, Y, categorical_feature=[4]), 5)
    with pytest.raises(fb.InputError, match="'Column_4' is categorical in only one"):
        fb.train(BINARY, fb.Dataset(X, Y), init_model=first, callbacks=[lambda _: pytest.fail("a round was trained")])
    with pytest.raises(fb.InputError, match="num_class=1, not 3"):
        fb.train({**QUIET, "objective": "multiclass", "num_class": 3}, fb.Dataset(X, Y), init_model=first)


def test_a_schedule_of_learning_rates():
    model, curves = run(BINARY, 3, [fb.reset_parameter(learning_rate=[0.5, 0.5, 0.01])])
    first = fb.train({**BINARY, "learning_rate": 0.5}, fb.Dataset(X, Y), 2)
    expected = fb.train({**BINARY, "eta": 0.01}, fb.Dataset(X, Y), 1, init_model=first)
    np.testing.assert_allclose(model.predict(X), expected.predict(X))
    assert curves["valid"]["binary_logloss"][-1] == pytest.approx(log_loss(VALID_Y, expected.predict(VALID_X)))


def test_a_fold_of_cv_is_what_train_gives_on_its_rows():
    x = np.column_stack([np.arange(600.0), X])  # Bins from later rows would show in the first column's thresholds.
    params = {**BINARY, "metric": "auc", "bagging_fraction": 0.8}
    stop = fb.early_stopping(5, verbose=False)
    result = fb.cv(params, fb.Dataset(x, Y), 300, TimeSeriesSplit(3), callbacks=[stop], return_cvbooster=True)
    best, scores = result["cvbooster"].best_iteration, []
    for (rows, valid), booster in zip(TimeSeriesSplit(3).split(x), result["cvbooster"].boosters, strict=True):
        alone = fb.train(params, fb.Dataset(x[rows], Y[rows]), best)
        assert booster.model_to_string() == alone.model_to_string()
        scores.append(roc_auc_score(Y[valid], alone.predict(x[valid])))
    assert len(result["valid auc-mean"]) == best == np.argmax(result["valid auc-mean"]) + 1 < 300
    assert (result["valid auc-mean"][-1], result["valid auc-stdv"][-1]) == pytest.approx(
        (np.mean(scores), np.std(scores))
    )
    restored = fb.CVBooster().model_from_string(result["cvbooster"].model_to_string())
    np.testing.assert_allclose(restored.predict(x), result["cvbooster"].predict(x))


def test_a_fold_with_one_class_is_named():
    folds = [(np.arange(300), np.arange(300, 600)), (np.arange(300), np.flatnonzero(Y == 0))]
    with pytest.raises(fb.InputError, match="fold 2 holds only one class"):
        fb.cv({**BINARY, "metric": "auc"}, fb.Dataset(X, Y), folds=folds)
    with pytest.raises(fb.InputError, match="600 rows and 599 labels"):
        fb.cv(BINARY, fb.Dataset(X, Y[1:]))
    with pytest.raises(fb.InputError, match="label in row 500 "):
        fb.cv(QUIET, fb.Dataset(X, np.where(np.arange(600) == 499, np.nan, Y)))


def test_a_dataset_can_be_reused_with_any_parameters():
    data = fb.Dataset(X, Y).construct()
    for change in (
        {"min_data_in_leaf": 20},
        {"min_data_in_leaf": 5},
        {"max_bin": 7},
        {"categorical_feature": "4,5"},
        {},
    ):
        params = {**BINARY, **change}
        assert fb.train(params, data, 3).model_to_string() == fb.train(params, fb.Dataset(X, Y), 3).model_to_string()
    flipped = fb.train(BINARY, fb.Dataset(X, 1 - Y), 3).model_to_string()
    for each in (data.set_label(1 - Y), copy.deepcopy(data)):
        assert fb.train(BINARY, each, 3).model_to_string() == flipped


def test_parameters_are_checked_and_a_main_name_beats_an_alias():
    data = fb.Dataset(X, Y)
    assert (
        fb.train({**BINARY, "num_iterations": np.int64(2), "n_estimators": 7, "seed": None}, data, 9).num_trees() == 2
    )
    for params, message in [({"reg_lamdba": 1}, "did you mean 'reg_lambda'"), ({"boosting": "dart"}, "dart")]:
        with pytest.raises(fb.InputError, match=message):
            fb.train(params, data)


def test_constraints_hold():
    model = fb.train({**BINARY, "monotone_constraints": (0, 0, 1, -1, 0, 0), "max_depth": 2}, fb.Dataset(X, Y), 50)
    assert model.predict(X, pred_leaf=True).max() == 3
    for column, sign in ((2, 1), (3, -1)):
        steps = np.diff([model.predict(np.where(np.arange(6) == column, value, X)) for value in range(22)], axis=0)
        assert (sign * steps).min() >= 0
        assert (sign * steps).max() > 0


def test_models_pickle_exactly():
    table, y = frame()
    model = fb.train(BINARY, fb.Dataset(table, y), 5, keep_training_booster=True)
    pickled = pickle.dumps(model)
    np.testing.assert_array_equal(pickle.loads(pickled).predict(table), model.predict(table))
    assert pickle.dumps(fb.train(BINARY, fb.Dataset(table, y), 5)) == pickled


def test_a_callback_that_keeps_the_folds_models_gets_the_best_round():
    kept = []
    callbacks = [fb.early_stopping(3, verbose=False), lambda env: kept.append(env.model)]
    curves = fb.cv({**BINARY, "learning_rate": 0.5}, fb.Dataset(X, Y), 100, nfold=2, callbacks=callbacks)
    best, fold = len(curves["valid binary_logloss-mean"]), kept[0].boosters[0]
    assert kept[0].best_iteration == best == fold.current_iteration() - 3
    np.testing.assert_array_equal(fold.predict(X), fold.predict(X, num_iteration=best))


def test_predict_refuses_a_parameter_that_it_would_ignore():
    model = fb.train(BINARY, fb.Dataset(X, Y), 3)
    np.testing.assert_array_equal(model.predict(X, n_jobs=2, verbose=-1), model.predict(X))
    for params, message in [({"n_estimators": 1}, "did you mean 'num_iteration'"), ({"device": "cuda"}, "'device'")]:
        with pytest.raises(fb.InputError, match=message):
            model.predict(X, **params)


def test_a_metric_that_starts_as_nan_does_not_pin_the_best_round():
    values = iter([np.nan, np.nan, 0.1, 0.3, np.nan, 0.2, 0.2])
    arguments = {"feval": lambda *_: ("rho", next(values), True), "callbacks": [fb.early_stopping(3, verbose=False)]}
    assert fb.train(BINARY, fb.Dataset(X, Y), 20, [fb.Dataset(VALID_X, VALID_Y)], **arguments).best_iteration == 4
