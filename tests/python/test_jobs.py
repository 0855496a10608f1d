"""cross_validate, fit, build_features and load."""

import copy
import os
import pickle
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from samples import QUIET, matrix, transactions
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold

import foldboost as fb

PARAMS = {**QUIET, "num_iterations": 10}
FEATURES = "shop_count = count(by=shop)\nshop_risk = mean(fraud, by=shop, smooth=20)"
TABLE, TEST = transactions(), transactions(200, seed=1).drop(columns="fraud")
LIBRARIES = {"pandas": lambda table: table, "polars": pl.from_pandas, "arrow": pa.table}


def test_an_index_that_pandas_read_back_is_no_input():
    run = fb.cross_validate(TABLE.assign(**{"Unnamed: 0": np.arange(len(TABLE))}), "fraud", PARAMS, id="id", folds=2)
    assert set(run.importance["feature"]) == set(TEST.columns) - {"id"}


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_run_and_its_saved_model(library, tmp_path):
    data, test = LIBRARIES[library](TABLE), LIBRARIES[library](TEST)
    run = fb.cross_validate(data, "fraud", PARAMS, features=FEATURES, id="id", time="time", test=test, folds=3)
    fold = np.asarray(run.oof_table["fold"], float)
    assert np.array_equal(np.isnan(fold), np.isnan(run.oof))
    scores = [roc_auc_score(TABLE["fraud"][fold == k], run.oof[fold == k]) for k in run.model.folds]
    assert run.fold_scores == pytest.approx(scores)
    assert run.score == pytest.approx(np.mean(scores))
    assert type(run.importance) is type(data)
    assert set(np.asarray(run.importance["feature"])) == {*TEST.columns, "shop_count", "shop_risk"} - {"id", "time"}
    np.testing.assert_array_equal(run.test_table["id"], TEST["id"])

    run.save(tmp_path / "run")
    for model in (fb.load(tmp_path / "run/model.fbm"), pickle.loads(pickle.dumps(run.model))):
        np.testing.assert_array_equal(model.predict(test), run.test)
        np.testing.assert_array_equal(model.predict(data, fold=2)[fold == 2], run.oof[fold == 2])
    raw = sum(
        np.asarray(run.model.contributions(test, fold=1)[name])
        for name in [*np.asarray(run.importance["feature"]), "expected_value"]
    )
    np.testing.assert_allclose(1 / (1 + np.exp(-raw)), run.model.predict(test, fold=1))


def test_a_model_scores_small_batches_alike_from_many_threads():
    run = fb.cross_validate(TABLE, "fraud", PARAMS, test=TEST, folds=2, seeds=2)
    model, expected = run.model, run.test
    sizes = [1, 7, len(TEST)] * 20  # Enough rows in all for the kept trees to be prepared a second way.
    with ThreadPoolExecutor(4) as pool:
        for size, found in zip(sizes, pool.map(model.predict, [TEST[:size] for size in sizes]), strict=True):
            np.testing.assert_array_equal(found, expected[:size])
    copied = copy.deepcopy(model)
    del run, model
    np.testing.assert_array_equal(copied.predict(TEST), expected)


def test_the_model_is_the_command_lines(tmp_path):
    TABLE.to_parquet(tmp_path / "train.parquet")
    (tmp_path / "features").write_text(FEATURES)
    executable = os.path.abspath(os.environ.get("FOLDBOOST_EXECUTABLE", "build/foldboost"))
    options = "cv train.parquet --target fraud --id id --features features -p num_iterations=10 --out cli"
    subprocess.run([executable, *options.split()], cwd=tmp_path, check=True, capture_output=True)
    fb.cross_validate(TABLE, "fraud", PARAMS, features=FEATURES, id="id", out=tmp_path / "python")
    for name in ("oof.csv", "model.fbm"):
        assert (tmp_path / "python" / name).read_bytes() == (tmp_path / "cli" / name).read_bytes()


def test_classes_joins_and_a_validation_table():
    x, y = matrix("multiclass")
    table = pd.DataFrame(x, columns=list("abcdef")).assign(
        key=np.arange(len(y)), kind=np.array(list("zxy"))[y.astype(int)]
    )
    left, right = table.drop(columns="a"), table[["key", "a"]][::-1]
    run = fb.fit(left[:1500], "kind", PARAMS, id="key", join=right, valid=left[1500:], test=left[1500:])
    expected = fb.FoldBoostClassifier(**PARAMS).fit(table[list("bcdefa")][:1500], table["kind"][:1500])
    assert run.model.classes == ["x", "y", "z"]
    np.testing.assert_allclose(run.test, expected.predict_proba(table[1500:]))
    np.testing.assert_array_equal(run.model.predict(left[1500:], join=right), run.test)


def test_a_pandas_category_of_numbers_is_categorical():
    declared = fb.cross_validate(TABLE.astype({"count": "category"}), "fraud", PARAMS, id="id")
    np.testing.assert_array_equal(
        declared.oof, fb.cross_validate(TABLE, "fraud", PARAMS, id="id", categorical="count").oof
    )
    assert not np.array_equal(declared.oof, fb.cross_validate(TABLE, "fraud", PARAMS, id="id").oof)


@pytest.mark.parametrize("library", LIBRARIES)
def test_built_features_come_back_in_the_same_kind_of_frame(library):
    table = TABLE.set_axis(TABLE.index[::-1]) if library == "pandas" else TABLE
    data = LIBRARIES[library](table)
    built = fb.build_features(data, "total = sum(amount, by=count)\nrows = count(by=count)", target=None)
    assert type(built) is type(data)
    assert (built.select(list(table.columns)) if library != "pandas" else built[table.columns]).equals(data)
    np.testing.assert_array_equal(built["total"], table.groupby("count")["amount"].transform("sum"))
    np.testing.assert_array_equal(built["rows"], table.groupby("count")["count"].transform("size"))


@pytest.mark.parametrize("library", LIBRARIES)
def test_building_features_reads_only_the_columns_that_it_needs(library):
    columns = {"when": [3, 1, 2], "lists": [[1], [2], []], "a[1]": [1.0, 2, 4], "b2": [5, 5, 6], "spare": [0, 0, 0]}
    data = LIBRARIES[library](pd.DataFrame(columns))
    built = fb.build_features(data, '{}_sum = sum(cols("a[1]", "b*"), scope=past)', target=None, time="when")
    assert np.asarray(built["a[1]_sum"]).tolist() == [6, 0, 2]
    assert np.asarray(built["b2_sum"]).tolist() == [11, 0, 5]
    assert np.asarray(fb.build_features(data, "n = count()", target=None)["n"]).tolist() == [3, 3, 3]
    for program, message in [
        ("spare = b2", "already a column"),
        ("x = spar", "mean 'spare'"),
        ("x = lists", "'lists'"),
    ]:
        with pytest.raises(fb.InputError, match=message):
            fb.build_features(data, program, target=None)


@pytest.mark.parametrize("kind", ["int8", "uint16", "int64", "float32", "float64"])
def test_missing_cells_keep_their_rows_in_any_slice(kind):
    rng = np.random.default_rng(0)
    table = pa.table({"x": pa.array(rng.integers(0, 100, 4300).astype(kind), mask=rng.random(4300) < 0.3)})
    for first, rows in [(0, 4300), (1, 64), (7, 2049), (13, 31), (70, 4200)]:
        built = fb.build_features(table.slice(first, rows), "same = x", target=None)
        assert built["same"].to_pylist() == built["x"].to_pylist()


def test_a_built_target_mean_does_not_leak():
    table = pd.DataFrame({"key": np.arange(4000) // 2, "y": np.random.default_rng(0).integers(0, 2, 4000)})
    built = fb.build_features(table, "risk = mean(y, by=key, smooth=1)", target="y")
    assert roc_auc_score(table["y"], built["risk"]) == pytest.approx(0.5, abs=0.04)
    with pytest.raises(TypeError, match="target"):
        fb.build_features(table, "risk = mean(y, by=key)")


def test_mistakes_are_named(tmp_path):
    odd = TABLE.assign(odd=[[1]] * len(TABLE))
    for data, options, error, message in [
        (TABLE, {"fold": 3}, TypeError, "did you mean 'folds'"),
        (TABLE, {"time": "tim"}, fb.InputError, "did you mean 'time'"),
        (TABLE.to_numpy(), {}, fb.InputError, "pandas, Polars or Arrow"),
        (TABLE, {"test_join": TABLE}, fb.InputError, "test_join= needs test="),
        (TABLE, {"valid_join": TABLE}, fb.InputError, "valid_join= needs valid="),
        (TABLE, {"on": "id"}, fb.InputError, "on= needs join="),
        (odd, {}, fb.InputError, "column 'odd'"),
    ]:
        with pytest.raises(error, match=message):
            fb.cross_validate(data, "fraud", PARAMS, **options)
    assert len(fb.cross_validate(TABLE, "fraud", PARAMS).model.predict(odd)) == len(odd)
    (tmp_path / "model.fbm").write_bytes(b"not a model")
    with pytest.raises(fb.InputError):
        fb.load(tmp_path / "model.fbm")


@pytest.mark.parametrize("library", LIBRARIES)
def test_commas_part_names_unless_a_column_has_them(library):
    data = LIBRARIES[library](TABLE.assign(**{"a,b": 1.0}))

    def inputs(**options):
        return set(np.asarray(fb.fit(data, "fraud", PARAMS, **options).importance["feature"]))

    assert inputs() - inputs(drop="id, time") == {"id", "time"}
    assert inputs() - inputs(drop="a,b") == inputs() - inputs(drop="a,*") == {"a,b"}
    keyed = LIBRARIES[library](TABLE[["id", "time"]].assign(more=1.0))
    assert inputs(join=keyed, on="id,time") - inputs() == {"more"}
    listed, parted = (fb.fit(data, "fraud", PARAMS, categorical=c).model for c in (["count", "amount"], "count,amount"))
    assert pickle.dumps(listed) == pickle.dumps(parted)


def test_features_may_be_a_path(tmp_path):
    path = tmp_path / "shop.features"
    path.write_text(FEATURES)
    built = fb.build_features(TABLE, path, target="fraud")
    pd.testing.assert_frame_equal(built, fb.build_features(TABLE, FEATURES, target="fraud"))
    assert "shop_risk" in set(fb.cross_validate(TABLE, "fraud", PARAMS, features=path, folds=2).importance["feature"])
    path.write_text("x = nothing(")
    with pytest.raises(fb.InputError, match="shop.features"):
        fb.fit(TABLE, "fraud", PARAMS, features=path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": KFold()}, "folds= takes a whole number, not a KFold.*fold_column="),
        ({"seeds": [1, 2]}, "seeds= takes a whole number"),
        ({"folds": 2**40}, "out of range"),
        ({"gap": "1d"}, "gap= takes a number"),
        ({"group": TABLE["shop"]}, "group= takes the name of a column, not a Series"),
        ({"weight": np.ones(len(TABLE))}, "weight= takes the name of a column"),
        ({"split": KFold()}, "KFold"),
        ({"features": ["a = 1"]}, "features= takes a program's text or its Path"),
    ],
)
def test_an_option_of_the_wrong_type_is_named(options, message):
    with pytest.raises(fb.InputError, match=message):
        fb.cross_validate(TABLE, "fraud", PARAMS, **options)


def test_a_pickled_run_saves_the_same_files(tmp_path):
    options = {"id": "id", "time": "time", "test": TEST, "folds": np.int64(2), "threshold": 0.4, "uid": "shop"}
    runs = [fb.cross_validate(TABLE, "fraud", PARAMS, features=text, **options) for text in (FEATURES, None)]
    runs += [fb.blend(runs), fb.fit(pl.from_pandas(TABLE), "fraud", PARAMS)]
    runs.append(fb.cross_validate(TABLE.astype({"count": str}), "count", PARAMS, folds=2, top_k=2, test=TABLE))
    for run in runs:
        restored = pickle.loads(pickle.dumps(run))
        assert type(restored.importance) is type(run.importance)
        np.testing.assert_array_equal(restored.oof, run.oof)
        files = []
        for each in (run, restored):
            each.save(tmp_path)
            files.append({path.name: path.read_bytes() for path in tmp_path.iterdir()})
        assert files[0] == files[1]
