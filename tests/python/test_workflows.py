"""Resampling, teachers, uids, thresholds, blends and screening, against pandas and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata
from sklearn import metrics

import foldboost as fb

PARAMS = {"num_iterations": 15, "num_leaves": 7, "min_data_in_leaf": 5, "verbosity": -1}
FOLDS = {"id": "id", "fold_column": "part"}


def loans(seed=0, rows=900):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "id": np.arange(rows) + seed * rows,
            "part": rng.integers(1, 4, rows),
            "user": np.where(rng.random(rows) < 0.05, np.nan, rng.integers(0, 500, rows)),
            "x": rng.normal(size=rows),
            "z": rng.normal(size=rows),
            "shop": rng.choice(["a", "b", "c"], rows),
        }
    )
    return frame.assign(y=(rng.logistic(size=rows) < 1.5 * frame.x + frame.z - 1.5).astype(int))


def graded(frame):
    return frame.assign(y=pd.cut(frame.x + frame.z * frame.y, [-np.inf, -1, 0, 1, np.inf], labels=list("dbca")))


TRAIN, TEST, EXTRA = loans(), loans(1, 300).drop(columns=["y", "part"]), loans(2, 400).drop(columns=["z", "part"])


def cv(frame=TRAIN, params=None, **options):
    return fb.cross_validate(frame, "y", PARAMS | (params or {}), **(FOLDS | options))


def predictions_from(rows, scored, **options):
    """What a model of just those rows, with none of the options under test, gives."""
    return fb.fit(rows.drop(columns="part"), "y", PARAMS, id="id", test=scored, **options).test


def test_oversampling_repeats_training_rows_and_scores_each_row_once():
    frame = TRAIN.assign(y=(TRAIN.groupby("part").x.rank(ascending=False) <= 50).astype(int))
    frame = frame.loc[frame.groupby(["part", "y"]).cumcount() < 200]
    run = cv(frame, oversample=0.75)
    rest, own = frame[frame.part != 1], frame[frame.part == 1]
    assert np.array_equal(run.oof[frame.part == 1], predictions_from(rest.loc[rest.index.repeat(1 + 2 * rest.y)], own))
    assert run.fold_scores[0] == pytest.approx(metrics.roc_auc_score(own.y, run.oof[frame.part == 1]))


@pytest.mark.parametrize(
    ("options", "ratio"),
    [({"undersample": 1}, 1), ({"undersample": 0.5}, 0.5), ({"oversample": 0.6, "undersample": 0.8}, 0.8)],
)
def test_resampling_reaches_its_ratio(options, ratio):
    run = cv(params={"min_gain_to_split": 1e9}, **options)  # With no split, a model predicts its rows' mean.
    assert run.oof == pytest.approx(ratio / (1 + ratio), abs=0.002)


def test_a_ratio_that_is_already_met_changes_nothing():
    assert np.array_equal(cv(undersample=0.01, oversample=0.01).oof, cv().oof)


def test_each_fold_takes_the_extra_rows_that_its_own_teacher_chose():
    teacher = cv()
    run = cv(extra=EXTRA, teacher=teacher, extra_below=0.15, extra_above=0.5)
    assert len(run.oof) == len(TRAIN)
    for k in (1, 2, 3):
        risk = teacher.model.predict(EXTRA.assign(z=np.nan), fold=k)
        chosen = EXTRA[(risk < 0.15) | (risk > 0.5)]
        assert 0 < len(chosen) < len(EXTRA)
        expected = predictions_from(TRAIN[TRAIN.part != k], TRAIN[TRAIN.part == k], extra=chosen)
        assert np.array_equal(run.oof[TRAIN.part == k], expected)


def test_each_fold_takes_the_pseudo_labels_of_its_own_teacher():
    teacher = cv()
    run = cv(test=TEST, teacher=teacher, pseudo_below=0.1, pseudo_above=0.5)
    for k in (1, 2, 3):
        risk = teacher.model.predict(TEST, fold=k)
        labelled = TEST.assign(y=(risk > 0.5).astype(int))[(risk < 0.1) | (risk > 0.5)]
        expected = predictions_from(pd.concat([TRAIN[TRAIN.part != k], labelled]), TRAIN[TRAIN.part == k])
        assert np.array_equal(run.oof[TRAIN.part == k], expected)


def test_one_model_takes_the_likeliest_class_from_the_mean_of_its_teachers_folds():
    frame = graded(TRAIN)
    teacher = cv(frame, test=TEST)
    labelled = TEST.assign(y=np.array(teacher.model.classes)[teacher.test.argmax(1)])[teacher.test.max(1) > 0.7]
    assert 0 < len(labelled) < len(TEST)
    taught = predictions_from(frame, TEST, teacher=teacher, pseudo_above=0.7)
    assert np.array_equal(taught, predictions_from(pd.concat([frame, labelled]), TEST))


@pytest.mark.parametrize(
    ("teacher", "message"),
    [
        (lambda: cv(TRAIN.assign(part=TRAIN.part % 3 + 1)), "fold 1 scores other rows"),
        (lambda: cv(TRAIN.assign(part=TRAIN.part % 2)), "it has 2 folds, not 3"),
        (lambda: cv(TRAIN.assign(id=TRAIN.id + 1)), "in row 1, 'id' is '0' against '1'"),
        (lambda: cv(TRAIN[::-1], id=None), "in row .*'y'"),
        (lambda: fb.fit(TRAIN.drop(columns="part"), "y", PARAMS), "it scored no rows"),
        (lambda: fb.blend([cv(), cv()]), "needs a run with a model"),
        (lambda: cv(TRAIN.assign(more=1.0)), "needs the column 'more'"),
    ],
)
def test_a_teacher_that_could_leak_is_refused(teacher, message):
    with pytest.raises(fb.InputError, match=message):
        cv(test=TEST, teacher=teacher(), pseudo_above=0.5)


def everything_at_once(frame, test, extra):
    options = {"test": test, "features": "risk = mean(y, by=user, smooth=2)\nrows = count(by=user)", "uid": "user"}
    teacher = cv(frame, **options)
    cuts = {"extra_below": 0.4, "pseudo_below": 0.2, "pseudo_above": 0.5, "oversample": 0.7, "undersample": 0.9}
    return cv(frame, teacher=teacher, extra=extra, average_by_uid=True, **cuts, **options)


def test_no_label_of_a_fold_reaches_its_predictions():
    own = TRAIN.part == 2
    before = everything_at_once(TRAIN, TEST, EXTRA)
    after = everything_at_once(TRAIN.assign(y=TRAIN.y.where(~own, 1 - TRAIN.y)), TEST, EXTRA)
    assert np.array_equal(before.oof[own], after.oof[own])
    assert not np.array_equal(before.oof[~own], after.oof[~own])


def test_random_labels_score_no_better_than_chance():
    frame = loans(rows=9000).assign(y=np.random.default_rng(5).random(9000) < 0.3)
    test = frame.drop(columns="y").assign(id=frame.id + 10**6)
    run = everything_at_once(frame, test, EXTRA)
    assert run.score == pytest.approx(0.5, abs=0.025)
    assert fb.blend([run, cv(frame, test=test)]).score == pytest.approx(0.5, abs=0.025)


def uid_means(known, rows, predictions):
    values = pd.concat([known[["user", "y"]], rows[["user"]].assign(y=predictions)])
    return rows.user.map(values.groupby("user").y.mean()).fillna(pd.Series(predictions, rows.index))


def test_averaging_by_uid_and_the_scores_of_seen_and_unseen_ones():
    plain, run = cv(test=TEST, uid="user"), cv(test=TEST, uid="user", average_by_uid=True)
    assert "user" not in run.model.columns
    seen = pd.Series(False, TRAIN.index)
    for k, score in zip((1, 2, 3), run.fold_scores, strict=True):
        own = TRAIN.part == k
        assert run.oof[own] == pytest.approx(uid_means(TRAIN[~own], TRAIN[own], plain.oof[own]))
        assert score == pytest.approx(metrics.roc_auc_score(TRAIN.y[own], run.oof[own]))
        seen[own] = TRAIN.user[own].isin(TRAIN.user[~own].dropna())
    assert run.test == pytest.approx(uid_means(TRAIN, TEST, plain.test))
    assert run.metrics["mean_before_averaging"] == plain.score
    for name, rows in {"seen": seen, "unseen": ~seen}.items():
        scores = [metrics.roc_auc_score(own.y, run.oof[own.index]) for _, own in TRAIN[rows].groupby("part")]
        expected = {"rows": rows.sum(), "score": np.mean(scores)}
        assert run.metrics[name] == pytest.approx(expected)


def test_a_uid_may_be_a_helper_and_may_never_be_seen():
    run = cv(features="_uid = key(user, shop)", uid="_uid", group="_uid", fold_column=None)
    assert run.metrics["seen"] == {"rows": 0, "score": None}
    assert run.metrics["unseen"] == {"rows": len(TRAIN), "score": run.score}


def test_the_confusion_matrix_is_weighted_and_covers_the_scored_rows():
    frame = TRAIN.assign(y=TRAIN.y.map({0: "legit", 1: "fraud"}), w=TRAIN.z.abs(), part=TRAIN.part.replace(3, -1))
    run = cv(frame, positive="fraud", weight="w", threshold=0.3)
    scored = frame.part > 0
    for counts in (run.metrics["confusion"], vars(run.confusion(run.oof[scored][0]))):
        oracle = {"y_true": TRAIN.y[scored], "y_pred": run.oof[scored] >= counts["threshold"]}
        oracle["sample_weight"] = frame.w[scored]
        cells = [counts[name] for name in ("true_negatives", "false_positives", "false_negatives", "true_positives")]
        assert cells == pytest.approx(metrics.confusion_matrix(**oracle).ravel())
        assert counts["recall"] == pytest.approx(metrics.recall_score(**oracle))
        assert counts["precision"] == pytest.approx(metrics.precision_score(**oracle))


def test_top_classes_and_their_map():
    frame = graded(TRAIN)
    run = cv(frame, test=TEST, top_k=2)
    best = np.array(run.model.classes)[np.argsort(-run.test, kind="stable")[:, :2]]
    assert run.test_table.astype(str).to_numpy().tolist() == [
        [str(i), " ".join(b)] for i, b in zip(TEST.id, best, strict=True)
    ]
    hits = np.array(run.model.classes)[np.argsort(-run.oof, kind="stable")[:, :2]] == frame.y.to_numpy(str)[:, None]
    assert run.metrics["map_at_k"] == run.oof_score == pytest.approx((hits @ [1, 0.5]).mean())


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (TRAIN, {"undersample": 2}, "above 0 and at most 1, not 2"),
        (TRAIN, {"oversample": np.nan}, "above 0 and at most 1, not nan"),
        (TRAIN.assign(y=TRAIN.x), {"oversample": 1}, "for a target of classes"),
        (TRAIN, {"pseudo_above": 0.9}, "--teacher goes with"),
        (TRAIN, {"average_by_uid": True}, "needs --uid"),
        (TRAIN, {"uid": "usr"}, "did you mean 'user'"),
        (TRAIN, {"uid": "user", "test": TEST.drop(columns="user")}, "no column 'user'"),
        (TRAIN, {"threshold": 50}, "from 0 to 1"),
        (TRAIN, {"top_k": 2}, "for a multiclass target"),
        (graded(TRAIN), {"threshold": 0.5}, "for a binary target"),
        (graded(TRAIN), {"top_k": 5}, "number of classes, 4, not 5"),
        (TRAIN.assign(y=TRAIN.shop + " x"), {"top_k": 2}, "'a x' needs a name without"),
    ],
)
def test_options_that_do_not_apply_are_refused(frame, options, message):
    with pytest.raises(fb.InputError, match=message):
        cv(frame, **options)


@pytest.fixture(scope="module")
def runs():
    return [cv(test=TEST, drop="x"), cv(test=TEST, drop="z"), cv(test=TEST, drop=["x", "z", "part"], fold_column=None)]


def mean_auc(predictions):
    return np.mean([metrics.roc_auc_score(TRAIN.y[TRAIN.part == k], predictions[TRAIN.part == k]) for k in (1, 2, 3)])


@pytest.mark.parametrize("rank", [False, True])
def test_a_blend_with_given_weights(runs, rank):
    blend = fb.blend(runs, [1, 3, 4], rank=rank)
    for name in ("oof", "test"):
        parts = np.array([getattr(run, name) for run in runs])
        parts = rankdata(parts, axis=1) / parts.shape[1] if rank else parts
        assert getattr(blend, name) == pytest.approx(np.average(parts, axis=0, weights=[1, 3, 4]))
    assert blend.score == pytest.approx(mean_auc(blend.oof))
    assert blend.oof_score == pytest.approx(metrics.roc_auc_score(TRAIN.y, blend.oof))
    with pytest.raises(fb.InputError, match="a blend has no model"):
        blend.model  # noqa: B018


def test_fitted_weights_are_about_the_best_of_a_grid(runs):
    blend = fb.blend(runs)
    parts = np.array([run.oof for run in runs])
    assert blend.oof == pytest.approx(blend.metrics["weights"] @ parts)
    grid = [np.array([a, b, 8 - a - b]) / 8 for a in range(9) for b in range(9 - a)]
    assert blend.score > max(mean_auc(weights @ parts) for weights in grid) - 0.001
    assert blend.metrics["run_scores"] == pytest.approx([mean_auc(part) for part in parts])
    assert max(blend.metrics["run_scores"]) < blend.metrics["mean_held_out"] <= blend.score


def test_fitted_weights_of_a_regression_are_those_of_least_squares():
    frame = TRAIN.assign(y=2 * TRAIN.x + TRAIN.z, part=np.arange(len(TRAIN)) % 3)
    first, second = cv(frame, drop="x"), cv(frame, drop="z")
    best = np.linalg.lstsq((first.oof - second.oof)[:, None], frame.y - second.oof)[0][0]
    assert fb.blend([first, second]).metrics["weights"][0] == pytest.approx(best, abs=1 / 64)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (lambda: cv(TRAIN[1:], test=TEST), "900 rows against 899"),
        (lambda: cv(TRAIN[::-1], test=TEST), "different rows: in row 1, 'id'"),
        (lambda: cv(TRAIN.assign(y=1 - TRAIN.y), test=TEST), "different rows: in row 1, 'y'"),
        (lambda: cv(TRAIN.assign(part=TRAIN.part.replace(3, -1)), test=TEST), "do not score the same"),
        (lambda: cv(test=TEST[::-1]), "different test rows"),
        (lambda: cv(test=TEST, positive=0), "different classes"),
        (cv, "only one of run 1 and run 2 has test rows"),
    ],
)
def test_runs_on_different_rows_do_not_blend(runs, other, message):
    with pytest.raises(fb.InputError, match=message):
        fb.blend([runs[0], other()])


def test_a_saved_run_reads_back_with_awkward_names(tmp_path):
    words = {"a": "=1+1", "b": "007", "c": "逾期", "d": 'x,"y"'}
    names = {"y": "-y", "id": "fold", "x": "@x", "shop": "+shop"}
    frame = graded(TRAIN).assign(id=TRAIN.id.map("{:05}".format), shop=TRAIN.shop.map(words))
    frame = frame.assign(y=frame.y.map(words)).rename(columns=names)
    run = fb.cross_validate(frame, "-y", PARAMS, id="fold", test=frame, top_k=2, uid="user", out=tmp_path)
    again = fb.load_run(tmp_path)
    assert again.metrics == run.metrics
    for table in ("oof_table", "test_table", "importance"):
        assert getattr(again, table).to_dict("list") == getattr(run, table).to_dict("list")
    assert fb.blend([tmp_path, run], [1, 1]).test_table.to_dict("list") == run.test_table.to_dict("list")


def changing(seed, start, rows=6000):
    rng = np.random.default_rng(seed)
    t, y = start + rng.random(rows), rng.integers(0, 2, rows)
    noise = rng.normal(size=(3, rows))
    columns = {"steady": y + noise[0], "turns": y * (1 - 2 * t) + noise[1] / 2, "moves": y + noise[2] + 3 * start}
    words = np.where(rng.random(rows) < 0.3 + 0.4 * y, "p", "q")
    return pd.DataFrame({"t": t, "y": y, **columns, "word": words, "same": 1})


def test_screening_finds_what_turns_and_what_drifts():
    train, test = changing(0, 0), changing(1, 1).drop(columns="y")
    result = fb.screen(
        train, "y", features="risk = mean(y, by=word)", time="t", test=test.assign(turns=changing(2, 0).turns)
    )
    table = result.table.set_index("feature")
    assert table["drop"].dropna().to_dict() == {"moves": "drifts", "turns": "inconsistent"}
    assert result.drop == ["moves", "turns"]
    assert table.loc["turns", "first_block"] > 0.8
    assert table.loc["same", ["first_block", "last_block", "drift"]].tolist() == [result.chance] * 3 == [0.5] * 3
    assert table.drift[["steady", "word", "risk", "turns"]].to_numpy() == pytest.approx(0.5, abs=0.03)

    last = train.nlargest(1000, "t")
    assert table.loc["word", "last_block"] == pytest.approx(metrics.roc_auc_score(last.y, last.word == "p"))
    assert table.loc["steady", "last_block"] == pytest.approx(metrics.roc_auc_score(last.y, last.steady), abs=0.02)
    is_test = np.repeat([0, 1], len(train))
    assert table.drift["moves"] == pytest.approx(metrics.roc_auc_score(is_test, [*train.moves, *test.moves]), abs=0.02)


def test_screening_a_regression_compares_with_a_constant():
    train = changing(0, 0).assign(y=lambda rows: rows.y + 0.5)
    result = fb.screen(train, "y", {"objective": "l2"}, time="t")
    assert (result.drop, result.metric) == (["turns"], "l2")
    first, last = train.nsmallest(1000, "t"), train.nlargest(1000, "t")
    assert result.chance == pytest.approx(((last.y - first.y.mean()) ** 2).mean())
    with pytest.raises(fb.InputError, match="needs --time"):
        fb.screen(train, "y", {"objective": "l2"})
