"""The trainer and the text format beside LightGBM's, called through the same script."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
from samples import LOSSES, QUIET, frame, matrix
from sklearn import metrics

import foldboost as fb

SMALL = {**QUIET, "num_leaves": 6, "max_delta_step": 0, "learning_rate": 0.3}


def both(params, x, y, rounds=4, **arguments):
    return [engine.train(params, engine.Dataset(x, y, **arguments), rounds) for engine in (fb, lightgbm)]


def assert_same_scores(models, x):
    """Gradients are rounded to 16 bits to choose splits, so scores agree closely but not to the last bit."""
    ours, theirs = (model.predict(x, raw_score=True) for model in models)
    assert theirs.std() > 0.01
    np.testing.assert_allclose(ours, theirs, atol=2e-3)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("objective", LOSSES)
def test_each_loss_grows_lightgbms_trees(objective, weighted):
    x, y = matrix(objective)
    weight = np.random.default_rng(1).uniform(0.5, 2, len(y)) if weighted else None
    models = both({**SMALL, "objective": objective, **LOSSES[objective]}, x, y, weight=weight)
    if objective not in ("regression_l1", "quantile"):
        assert_same_scores(models, x)
        return
    # Gradients of two values make exact ties between splits, and a quantile may lie anywhere between two rows.
    alpha = LOSSES[objective].get("alpha", 0.5)
    ours, theirs = (metrics.mean_pinball_loss(y, m.predict(x), alpha=alpha, sample_weight=weight) for m in models)
    assert ours == pytest.approx(theirs, rel=0.01)


OPTIONS = [
    {"max_depth": 2},
    {"lambda_l1": 5, "lambda_l2": 30},
    {"max_delta_step": 0.7},
    {"min_gain_to_split": 40},
    {"min_sum_hessian_in_leaf": 60},
    {"path_smooth": 50},
    {"scale_pos_weight": 4},
    {"is_unbalance": True},
    {"sigmoid": 0.5},
    {"boost_from_average": False},
    {"monotone_constraints": [1, -1, 1, 0, 0, 0]},
    {"interaction_constraints": [[0, 1], [2, 3, 4]]},
]


@pytest.mark.parametrize("option", OPTIONS, ids=str)
def test_each_option_grows_lightgbms_trees(option):
    x, y = matrix()
    models = both({**SMALL, "objective": "binary", **option}, x, y)
    assert_same_scores(models, x)
    plain = fb.train({**SMALL, "objective": "binary"}, fb.Dataset(x, y), 4)
    assert np.abs(plain.predict(x, raw_score=True) - models[0].predict(x, raw_score=True)).max() > 0.02


@pytest.mark.parametrize("option", [{}, {"cat_smooth": 30, "cat_l2": 50}, {"max_cat_threshold": 3}], ids=str)
def test_categorical_splits_are_lightgbms(option):
    x, y = matrix("regression", rows=6000)
    assert_same_scores(both({**SMALL, **option}, x, y, categorical_feature=[4, 5]), x)


def test_init_score_and_continued_training_are_lightgbms():
    x, y = matrix("multiclass")
    params = {**SMALL, "objective": "multiclass", "num_class": 3}
    start = np.random.default_rng(2).normal(size=(len(y), 3))
    assert_same_scores(both(params, x, y, 2, init_score=start), x)
    assert_same_scores(both(params, x, y, 2, init_score=start.T.ravel()), x)
    firsts = both(params, x, y, 2)
    assert_same_scores(
        [e.train(params, e.Dataset(x, y), 2, init_model=m) for e, m in zip((fb, lightgbm), firsts, strict=True)], x
    )


SAMPLING = [
    {"bagging_fraction": 0.5, "bagging_freq": 2},
    {"pos_bagging_fraction": 0.9, "neg_bagging_fraction": 0.3, "bagging_freq": 1},
    {"data_sample_strategy": "goss"},
    {"feature_fraction": 0.5},
    {"feature_fraction_bynode": 0.4},
    # Deeper trees differ: once a random threshold fails, LightGBM drops its input for the whole branch.
    {"extra_trees": True, "num_leaves": 2},
]


@pytest.mark.parametrize("option", SAMPLING, ids=str)
def test_sampling_scores_as_lightgbms_does(option):
    (x, y), (test_x, test_y) = matrix(rows=3000), matrix(rows=3000, seed=1)
    x, test_x = x[:, :5], test_x[:, :5]  # LightGBM's extra_trees never draws the last column's second threshold.
    losses = np.array(
        [
            [
                metrics.log_loss(test_y, model.predict(test_x))
                for model in both({**SMALL, "objective": "binary", "seed": seed, **option}, x, y, 30)
            ]
            for seed in range(24)
        ]
    )
    assert losses[:, 0].std() > 0
    assert abs(np.subtract(*losses.mean(axis=0))) < 4 * np.sqrt(losses.var(axis=0, ddof=1).sum() / len(losses))


METRICS = {
    "binary": ["auc", "average_precision", "binary_logloss", "binary_error"],
    "multiclass": ["multi_logloss", "multi_error"],
    "cross_entropy": ["cross_entropy"],
    "tweedie": ["l2", "rmse", "l1", "huber", "quantile", "poisson", "tweedie"],
}


@pytest.mark.parametrize("objective", METRICS)
def test_weighted_metrics_are_lightgbms(objective):
    x, y = matrix(objective)
    weight = np.random.default_rng(3).integers(1, 5, len(y))
    params = {**SMALL, "objective": objective, **LOSSES[objective], "metric": METRICS[objective]}
    data = fb.Dataset(x, y, weight=weight)
    model = fb.train(params, data, 5, valid_sets=[data])
    # With no split allowed, LightGBM reports its metrics of the scores that it starts from.
    theirs = lightgbm.Dataset(x, y, weight=weight, init_score=model.predict(x, raw_score=True))
    expected = {result[1]: result[2] for result in lightgbm.Booster(params, theirs).eval_train()}
    assert model.best_score["training"] == pytest.approx(expected, rel=1e-5)


def test_map_at_k_is_the_weighted_reciprocal_rank():
    x, y = matrix("multiclass")
    weight = np.random.default_rng(3).integers(1, 5, len(y))
    data = fb.Dataset(x, y, weight=weight)
    model = fb.train({**SMALL, "objective": "multiclass", "num_class": 3, "metric": "map@2"}, data, 5, [data])
    rank = 1 + (np.argsort(-model.predict(x)) == y[:, None]).argmax(axis=1)
    assert model.best_score["training"]["map@2"] == pytest.approx(np.average((rank <= 2) / rank, weights=weight))


def test_cv_gives_lightgbms_curves():
    x, y = matrix()
    params = {**SMALL, "objective": "binary"}
    ours, theirs = (e.cv(params, e.Dataset(x, y), 3, nfold=3, eval_train_metric=True) for e in (fb, lightgbm))
    assert list(ours) == list(theirs)
    for name, curve in theirs.items():
        np.testing.assert_allclose(ours[name], curve, atol=1e-3)


def awkward(x):
    """The rows with missing values, infinities, zeros and unseen categories strewn in."""
    rng = np.random.default_rng(4)
    odd = rng.choice([np.nan, np.inf, -np.inf, 0, -1, 1000], x.shape)
    odd[:, 4:] = rng.choice([np.nan, -1, 1000], odd[:, 4:].shape)
    return np.where(rng.random(x.shape) < 0.1, odd, x)


def assert_same_model(ours, theirs, data):
    for flags in ({}, {"raw_score": True}, {"pred_contrib": True}, {"pred_leaf": True}):
        for rounds in ({}, {"start_iteration": 2, "num_iteration": 3}):
            expected = theirs.predict(data, **flags, **rounds)
            np.testing.assert_allclose(ours.predict(data, **flags, **rounds), expected, rtol=0, atol=1e-9, strict=True)
    np.testing.assert_array_equal(ours.feature_importance(), theirs.feature_importance())
    np.testing.assert_allclose(ours.feature_importance("gain"), theirs.feature_importance("gain"), rtol=1e-4)


@pytest.mark.parametrize("objective", LOSSES)
def test_each_engine_loads_the_others_file(objective, tmp_path):
    x, y = matrix(objective, rows=1000)
    x = awkward(x)
    params = {**QUIET, "objective": objective, **LOSSES[objective], "min_data_per_group": 10, "min_data_in_leaf": 5}
    ours, theirs = both(params, x, y, 6, categorical_feature=[4, 5])
    ours.save_model(tmp_path / "ours.txt")
    theirs.save_model(tmp_path / "theirs.txt")
    loaded = lightgbm.Booster(model_file=tmp_path / "ours.txt")
    assert loaded.params["objective"] == objective
    assert len(loaded.dump_model()["tree_info"]) == ours.num_trees()
    assert_same_model(ours, loaded, awkward(x[:200]))
    assert_same_model(fb.Booster(model_file=tmp_path / "theirs.txt"), theirs, awkward(x[:200]))


@pytest.mark.parametrize("option", [{"zero_as_missing": True}, {"use_missing": False}, {"objective": "gamma"}], ids=str)
def test_imported_models_keep_their_own_rules(option):
    x, y = matrix("regression")
    theirs = lightgbm.train({**QUIET, **option}, lightgbm.Dataset(x - 10, np.exp(y)), 6)
    assert_same_model(fb.Booster(model_str=theirs.model_to_string()), theirs, awkward(x[:300] - 10))


def test_the_trees_are_shown_as_lightgbm_shows_them():
    x, y = matrix("multiclass")
    params = {**QUIET, "objective": "multiclass", "num_class": 3}
    ours = fb.train(params, fb.Dataset(x, y, categorical_feature=[4]), 2)
    theirs = lightgbm.Booster(model_str=ours.model_to_string())
    pd.testing.assert_frame_equal(ours.trees_to_dataframe(), theirs.trees_to_dataframe())
    header = {key: value for key, value in ours.dump_model().items() if key != "tree_info"}
    assert header == {key: theirs.dump_model()[key] for key in header}


def test_pandas_categories_survive_both_ways():
    table, y = frame()
    ours, theirs = both({**QUIET, "objective": "binary", "min_data_per_group": 10}, table, y, 8)
    assert ours.pandas_categorical == theirs.pandas_categorical
    rows = frame(200, seed=1)[0]
    rows["shop"] = rows["shop"].cat.rename_categories({"shop 0": "new"})
    rows["zone"] = rows["zone"].cat.reorder_categories([100, 0, -100])
    assert_same_model(ours, lightgbm.Booster(model_str=ours.model_to_string()), rows)
    imported = fb.Booster(model_str=theirs.model_to_string())
    assert_same_model(imported, theirs, rows)
    again = fb.Booster(model_str=imported.model_to_string())
    np.testing.assert_array_equal(again.predict(rows[rows.columns[::-1]]), imported.predict(rows))


@pytest.mark.parametrize(
    ("option", "named"),
    [
        ({"linear_tree": True}, "linear_tree"),
        ({"reg_sqrt": True}, "reg_sqrt"),
        ({"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.5}, "rf"),
        ({"objective": "multiclassova", "num_class": 3}, "multiclassova"),
    ],
)
def test_what_we_lack_is_refused_by_name(option, named):
    x, y = matrix("multiclass", rows=300)
    text = lightgbm.train({**QUIET, **option}, lightgbm.Dataset(x, y), 2).model_to_string()
    with pytest.raises(fb.InputError, match=named):
        fb.Booster(model_str=text)
    with pytest.raises(fb.InputError, match=named):
        fb.train({**QUIET, **option}, fb.Dataset(x, y))


def test_a_cut_file_is_an_error_and_crlf_loads():
    table, y = frame(400)
    for model in both({**QUIET, "objective": "binary"}, table, y):
        text = model.model_to_string()
        np.testing.assert_allclose(
            fb.Booster(model_str=text.replace("\n", "\r\n")).predict(table), model.predict(table)
        )
        for length in [*range(0, len(text) - 2, 53), *range(text.index("end of trees"), len(text) - 2, 7)]:
            with pytest.raises(fb.InputError):
                fb.Booster(model_str=text[:length]).predict(table)


@pytest.mark.parametrize("order", [1, -1])
def test_of_two_aliases_the_one_that_lightgbm_takes_wins(order):
    x, y = matrix("regression", 300)
    params = {**QUIET, "save_binary": True, **dict([("min_child_samples", 99), ("min_data", 5)][::order])}
    ours, theirs = (engine.train(params, engine.Dataset(x, y), 1).predict(x) for engine in (fb, lightgbm))
    assert len(set(ours)) == len(set(theirs)) == 31


@pytest.mark.parametrize("kind", ["split", "gain"])
def test_saved_importance_is_lightgbms(kind):
    x, y = matrix("regression", 300)
    ours = fb.train(QUIET, fb.Dataset(x, y), 3)
    theirs = lightgbm.Booster(model_str=ours.model_to_string())
    texts = [each.model_to_string(2, importance_type=kind) for each in (ours, theirs)]
    listed = [text.split("feature_importances:")[1].split("\n\n")[0] for text in texts]
    assert listed[0] == listed[1] != ""
    dumped = [each.dump_model(2, importance_type=kind)["feature_importances"] for each in (ours, theirs)]
    assert dumped[0] == pytest.approx(dumped[1], abs=0.999)
