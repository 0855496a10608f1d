"""`predict`, `export`, `features` and `devices`."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas import read_csv as read

QUICK = ["--target", "fraud", "--id", "id", "-p", "num_iterations=15"]
PROGRAM = "card_amount = mean(amount, by=card)\ncard_risk = mean(fraud, by=card)\nshops = count(by=shop, scope=all)\n"


@pytest.fixture
def predict(foldboost):
    def run(frame, *arguments):
        frame.to_csv("rows.csv", index=False)
        foldboost("predict", "run/model.fbm", "rows.csv", *arguments, "--out", "predictions.csv")
        return read("predictions.csv")

    return run


@pytest.fixture
def trained(foldboost, payments):
    payments.to_csv("train.csv", index=False)
    foldboost("cv", "train.csv", *QUICK, "--out", "run")


def test_raw_rows_give_the_runs_own_predictions(foldboost, predict, payments):
    own, test = payments[:1000], payments[1000:].drop(columns="fraud")
    own.to_csv("train.csv", index=False)
    test.to_csv("test.csv", index=False)
    Path("f").write_text(PROGRAM)
    foldboost("cv", "train.csv", *QUICK, "--features", "f", "--test", "test.csv", "--seeds", "2", "--out", "run")
    assert predict(test).equals(read("run/test.csv"))
    assert predict(test[7:8]).fraud[0] == read("run/test.csv").fraud[7]
    for fold, rows in read("run/oof.csv").groupby("fold"):
        assert predict(own.loc[rows.index], "--fold", fold).fraud.tolist() == rows.prediction.tolist()


@pytest.mark.parametrize("roles", [["--id", "id"], []])
def test_past_features_see_the_stored_history_once(foldboost, predict, payments, roles):
    payments.to_csv("train.csv", index=False)
    Path("f").write_text("spent = sum(amount, by=card, scope=past)\nlast = lag(amount, by=shop)\n")
    foldboost("cv", "train.csv", "--target", "fraud", *roles, "--time", "time", "--features", "f", "--out", "run")
    rows = read("run/oof.csv").query("fold == 4")
    assert predict(payments.loc[rows.index], "--fold", "4").fraud.tolist() == rows.prediction.tolist()


@pytest.mark.usefixtures("trained")
def test_columns_are_matched_by_name(predict, payments):
    expected = predict(payments)
    assert predict(payments.iloc[:, ::-1].assign(note="a,b", fraud="?")).equals(expected)
    assert predict(payments.drop(columns="id")).equals(expected[["fraud"]])
    assert predict(payments.assign(shop="unseen")).equals(predict(payments.assign(shop=None)))


def test_a_column_is_read_as_it_was_in_training(foldboost, predict, payments):
    codes = payments.shop.map({"books": "001", "food": "002", "games": "003", "travel": "x"})
    frame = payments.assign(shop=codes, empty=None, id=payments.id.map("{:06}".format))
    frame.to_csv("train.csv", index=False)
    test = frame[codes != "x"].assign(empty="word")
    test.to_csv("test.csv", index=False)
    foldboost("train", "train.csv", *QUICK, "--categorical", "shop", "--test", "test.csv", "--out", "run")
    assert read("run/test.csv", dtype=str).id.tolist() == test.id.tolist()
    expected = predict(frame).fraud[codes != "x"].tolist()
    assert predict(test).fraud.tolist() == expected
    assert read("run/test.csv").fraud.tolist() == expected


@pytest.mark.usefixtures("trained")
def test_an_export_predicts_and_explains_alike_in_lightgbm(foldboost, predict, payments):
    lightgbm = pytest.importorskip("lightgbm")
    foldboost("export", "run", "--fold", "3", "--out", "model.txt")
    booster = lightgbm.Booster(model_file="model.txt")
    maps = json.loads(Path("model.txt.maps.json").read_text())
    coded = payments.assign(shop=payments.shop.map(maps["categories"]["shop"].index))[maps["inputs"]].to_numpy(float)
    assert predict(payments, "--fold", "3").fraud.to_numpy() == pytest.approx(booster.predict(coded), abs=1e-9)

    found = predict(payments, "--fold", "3", "--contributions")
    assert list(found.columns) == ["id", *maps["inputs"], "expected_value"]
    np.testing.assert_allclose(found.drop(columns="id"), booster.predict(coded, pred_contrib=True), atol=1e-9)


@pytest.mark.usefixtures("trained")
def test_contributions_of_all_folds_sum_to_the_mean_raw_score(predict, payments):
    folds = np.array([predict(payments[:50], "--fold", fold).fraud for fold in range(1, 6)])
    total = predict(payments[:50], "--contributions").drop(columns="id").sum(axis=1)
    np.testing.assert_allclose(total, np.log(folds / (1 - folds)).mean(axis=0), atol=1e-9)


def test_features_follow_the_table(foldboost, payments):
    payments.to_csv("train.csv", index=False)
    Path("f").write_text("_big = amount > 100\nbig_share = mean(_big, by=card)\n")
    done = foldboost("features", "train.csv", "--features", "f", "--out", "built.parquet")
    assert "no column was treated as a label" in done.stderr
    built = pd.read_parquet("built.parquet")
    assert list(built.columns) == [*payments.columns, "big_share"]
    np.testing.assert_allclose(built.big_share, (payments.amount > 100).groupby(payments.card).transform("mean"), 1e-6)


def test_a_rows_target_mean_does_not_see_its_own_label(foldboost, payments):
    Path("f").write_text("risk = mean(fraud, by=card)\n")

    def risk(frame):
        frame.to_csv("train.csv", index=False)
        foldboost("features", "train.csv", "--features", "f", "--target", "fraud", "--out", "built.csv")
        return read("built.csv").risk

    before, after = risk(payments), risk(payments.assign(fraud=payments.fraud ^ (payments.index == 5)))
    assert before[5] == after[5]
    assert not before.equals(after)


def test_devices_agrees_with_what_device_accepts(foldboost, payments):
    listing = foldboost("devices").stdout
    assert "built in: cpu" in listing
    payments.to_csv("train.csv", index=False)
    foldboost("train", "train.csv", *QUICK, "--device", "cuda", "--out", "run", status=2 * ("no usable GPU" in listing))
