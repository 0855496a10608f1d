"""`cv` and `train`: folds, scores, targets, and the tables that feed them."""

import json
import os
import pty
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas import read_csv as read
from sklearn.metrics import log_loss, mean_squared_error, roc_auc_score

QUICK = ["-p", "num_iterations=15"]
ROLES = ["--target", "fraud", "--id", "id"]
SAMPLED = ["-p", "bagging_fraction=0.7", "-p", "feature_fraction=0.7"]
PROGRAM = """
card_count = count(by=card)
card_amount = mean(amount, by=card)
card_risk = mean(fraud, by=card, smooth=5)
"""


def metrics(run="run"):
    return json.loads(Path(run, "metrics.json").read_text())


def inputs(run="run"):
    return set(read(f"{run}/importance.csv").feature)


@pytest.fixture
def cv(foldboost):
    """Cross-validates a frame, and returns oof.csv."""

    def run(frame, *arguments, out="run"):
        frame.to_csv("train.csv", index=False)
        foldboost("cv", "train.csv", *ROLES, *QUICK, *arguments, "--out", out)
        return read(f"{out}/oof.csv")

    return run


def test_scores_equal_scikit_learns(cv, payments):
    payments["w"] = np.arange(len(payments)) % 4
    oof = cv(payments, "--weight", "w", "-p", "metric=auc,binary_logloss")
    assert list(oof.columns) == ["id", "fold", "fraud", "prediction"]
    assert oof[["id", "fraud"]].equals(payments[["id", "fraud"]])
    assert np.ptp(oof.groupby("fold").fraud.sum()) <= 1

    def auc(rows):
        return roc_auc_score(rows.fraud, rows.prediction, sample_weight=payments.w[rows.index])

    scores = [auc(rows) for _, rows in oof.groupby("fold")]
    found = metrics()
    assert found["folds"] == pytest.approx(scores)
    assert [found["mean"], found["std"], found["oof"]] == pytest.approx([np.mean(scores), np.std(scores), auc(oof)])
    assert found["metric"] == "auc"
    assert found["mean"] > 0.8
    assert found["best_iterations"] == [15] * 5
    assert {"read", "bin", "train"} <= set(found["seconds"])
    assert read("run/curves.csv").query("round == 15").auc.tolist() == pytest.approx(scores)
    assert inputs() == {"time", "card", "amount", "distance", "shop"}
    assert read("run/importance.csv").feature[0] == "amount"


def test_early_stopping_keeps_each_folds_best_round(cv, payments):
    cv(payments, "-p", "n_estimators=500", "-p", "early_stopping_rounds=5")
    curves = read("run/curves.csv")
    best = curves.loc[curves.groupby("fold").auc.idxmax()]
    assert metrics()["best_iterations"] == best["round"].tolist()
    assert metrics()["folds"] == pytest.approx(best.auc.tolist())


def test_time_folds_follow_each_other_and_leave_the_first_block_unscored(cv, payments):
    oof = cv(payments, "--time", "time", "--folds", "3")
    blocks = payments.time.groupby(oof.fold.fillna(0)).agg(["min", "max", "size"])
    assert blocks.index.tolist() == [0, 1, 2, 3]
    assert (blocks["max"].to_numpy()[:-1] < blocks["min"].to_numpy()[1:]).all()
    assert np.ptp(blocks["size"]) < 20
    assert oof.prediction.isna().equals(oof.fold.isna())
    assert "time" not in inputs()


def test_groups_may_be_a_feature(cv, payments):
    Path("f").write_text("_month = floor(time / 30)\n")
    oof = cv(payments, "--features", "f", "--split", "group", "--group", "_month")
    assert (oof.fold.groupby(payments.time // 30).nunique() == 1).all()
    assert oof.fold.nunique() == 5


def test_a_fold_column_keeps_its_numbers(cv, payments):
    payments["part"] = np.array([-1, 0, 3, 7])[payments.id % 4]
    oof = cv(payments, "--split", "column", "--fold-column", "part")
    assert oof.fold.fillna(-1).tolist() == payments.part.tolist()
    assert metrics()["fold_numbers"] == [0, 3, 7]
    assert "part" not in inputs()


@pytest.mark.parametrize("split", ["stratified", "shuffle", "time", "group", "column"])
def test_a_folds_trees_are_those_of_train_on_its_rows(foldboost, cv, payments, split):
    payments["part"] = payments.id % 5
    Path("f").write_text(PROGRAM)
    options = {
        "time": ["--time", "time", "--gap", "10"],
        "group": ["--group", "card"],
        "column": ["--fold-column", "part"],
    }
    shared = ["--split", split, *options.get(split, []), "--features", "f", *SAMPLED, "-p", "early_stopping_round=3"]
    oof = cv(payments, *shared)
    valid = payments[oof.fold == 2]
    valid.to_csv("valid.csv", index=False)
    payments[payments.time < valid.time.min() - 10 if split == "time" else oof.fold != 2].to_csv("fit.csv", index=False)
    foldboost("train", "fit.csv", "--valid", "valid.csv", *ROLES, *QUICK, *shared, "--out", "one")

    foldboost("export", "run/model.fbm", "--fold", "2", "--out", "fold.txt")
    foldboost("export", "one/model.fbm", "--out", "one.txt")
    assert Path("fold.txt").read_text() == Path("one.txt").read_text()
    assert read("one/oof.csv").prediction.tolist() == oof.prediction[oof.fold == 2].tolist()


def test_a_target_mean_learns_nothing_from_random_labels(cv, payments):
    rng = np.random.default_rng(1)
    Path("f").write_text("risk = mean(fraud, by=card)\n")
    cv(payments.assign(card=rng.integers(0, 400, 1200), fraud=rng.integers(0, 2, 1200)), "--features", "f")
    assert metrics()["oof"] == pytest.approx(0.5, abs=0.05)


def test_the_model_does_not_depend_on_threads_or_test_rows(cv, payments):
    Path("f").write_text(PROGRAM)
    payments.assign(shop="new", amount=0.001).to_csv("test.csv", index=False)
    cv(payments, "--features", "f", *SAMPLED, "--threads", "1", out="one")
    cv(payments, "--features", "f", *SAMPLED, "--threads", "3", out="three")
    assert Path("one/model.fbm").read_bytes() == Path("three/model.fbm").read_bytes()
    assert cv(payments, "--features", "f", *SAMPLED, "--test", "test.csv").equals(read("one/oof.csv"))


def test_the_environment_limits_the_instruction_set_and_changes_no_byte(cv, foldboost, payments, monkeypatch):
    Path("f").write_text(PROGRAM)
    monkeypatch.delenv("FOLDBOOST_SIMD", raising=False)
    names = ["portable", "avx2", "avx512"]
    (best,) = [name for name in names if name in foldboost("devices").stdout]
    cv(payments, "--features", "f", *SAMPLED, out="best")
    for name in names:
        monkeypatch.setenv("FOLDBOOST_SIMD", name)
        assert min(name, best, key=names.index) in foldboost("devices").stdout
        cv(payments, "--features", "f", *SAMPLED, out=name)
        for file in ("model.fbm", "oof.csv"):
            assert Path(name, file).read_bytes() == Path("best", file).read_bytes()


def test_seeds_are_averaged_over_the_same_folds(cv, payments):
    alone = [cv(payments, *SAMPLED, "-p", f"seed={seed}") for seed in (7, 8)]
    both = cv(payments, *SAMPLED, "-p", "seed=7", "--seeds", "2")
    assert not alone[0].prediction.equals(alone[1].prediction)
    np.testing.assert_allclose(both.prediction, (alone[0].prediction + alone[1].prediction) / 2, atol=1e-14)
    assert not cv(payments, "--fold-seed", "1").fold.equals(both.fold)


def test_a_runs_parameters_repeat_it_and_p_overrides_them(cv, payments):
    first = cv(payments, "-p", "num_leaves=5", "-p", "monotone_constraints=0,0,1,0,0")
    Path("params.json").write_text(json.dumps({**metrics()["params"], "num_iterations": 2}))
    assert cv(payments, "--params", "params.json").equals(first)


@pytest.mark.parametrize(
    ("negative", "positive", "options"),
    [
        (-1, 1, []),
        ("no", "Yes", []),
        ("N", "Y", []),
        (False, True, []),
        (True, False, ["--positive", "false"]),
        ("legit", "fraud", ["--positive", "fraud"]),
        (2, 1, ["--positive", "1"]),
    ],
)
def test_the_positive_class(cv, payments, negative, positive, options):
    oof = cv(payments.assign(fraud=np.where(payments.fraud, positive, negative)), *options)
    assert roc_auc_score(payments.fraud, oof.prediction) > 0.8


def test_text_is_multiclass_and_other_numbers_are_regression(cv, payments):
    size = pd.cut(payments.amount, [0, 50, 120, np.inf], labels=["small", "medium", "large"]).astype(str)
    payments.to_csv("test.csv", index=False)
    oof = cv(payments.assign(fraud=size), "--test", "test.csv")
    names = ["prediction_large", "prediction_medium", "prediction_small"]
    assert list(oof.columns) == ["id", "fold", "fraud", *names]
    assert metrics()["oof"] == pytest.approx(log_loss(size, oof[names]))
    assert (read("run/test.csv").fraud == size).mean() > 0.98

    oof = cv(payments.assign(fraud=payments.amount * 2))
    assert metrics()["oof"] == pytest.approx(mean_squared_error(oof.fraud, oof.prediction))


def test_drop_and_categorical_take_globs_and_odd_names(foldboost, cv, payments):
    frame = payments.assign(**{"mean(a,b)": 1, "x[0]": 2, "x0": 3})
    cv(frame, "--drop", "t*,mean(a,b)", "--drop", "x[0]", "--categorical", "ca?d")
    assert inputs() == {"card", "amount", "distance", "shop", "x0"}
    as_text = cv(frame.assign(card=frame.card.map("c{:02}".format)), "--drop", "t*,mean(a,b),x[0]", out="text")
    assert as_text.equals(read("run/oof.csv"))


def test_joins_equal_pandas_merges(foldboost, cv, payments):
    payments = payments.rename(columns={"distance": "id_01"})
    own = payments.drop(columns="id_01")
    details = payments[["id", "id_01"]].dropna().sample(frac=1, random_state=0)
    cards = pd.DataFrame({"card": np.arange(50, dtype=float), "amount": np.arange(50) % 7})
    merged = own.merge(details, how="left").merge(cards.astype(int), how="left", on="card", suffixes=("", "_right"))
    merged.to_csv("test.csv", index=False)
    cv(merged, "--test", "test.csv", out="merged")

    details.to_csv("details.csv", index=False)
    cards.to_parquet("cards.parquet")
    own.drop(columns="fraud").iloc[:, ::-1].to_csv("test.csv", index=False)
    details.rename(columns={"id_01": "id-01"}).to_csv("test_details.csv")
    joins = ["--join", "details.csv", "--on", "id", "--join", "cards.parquet", "--on", "card"]
    cv(own, *joins, "--test", "test.csv", "--test-join", "test_details.csv", "--test-join", "cards.parquet")
    for name in ("oof.csv", "test.csv", "importance.csv"):
        assert Path("run", name).read_text() == Path("merged", name).read_text()

    foldboost("predict", "run", "test.csv", "--join", "test_details.csv", "--join", "cards.parquet", "--out", "p.csv")
    assert Path("p.csv").read_text() == Path("run/test.csv").read_text()


def test_a_join_brings_no_copy_of_a_role_or_the_label(cv, payments):
    payments[["id", "time", "fraud"]].assign(label=payments.fraud, other=payments.id % 2)[::2].to_csv(
        "j.csv", index=False
    )
    cv(payments, "--time", "time", "--join", "j.csv")
    assert inputs() == {"card", "amount", "distance", "shop", "other"}


def test_extra_rows_are_trained_on_with_a_flag_and_never_scored(foldboost, cv, payments):
    own, extra = payments[:800].assign(part=lambda rows: rows.id % 3), payments[800:].drop(columns="distance")
    extra.rename(columns={"fraud": "bad"}).assign(unshared="x").to_csv("extra.csv", index=False)
    oof = cv(own, "--fold-column", "part", "--extra", "extra.csv", "--extra-target", "bad")
    by_hand = pd.concat([own.assign(extra_source=0), extra.assign(part=-1, extra_source=1)])
    assert oof.prediction.equals(cv(by_hand, "--fold-column", "part", out="hand").prediction[:800])

    own.to_csv("own.csv", index=False)
    foldboost("predict", "run", "own.csv", "--fold", "0", "--out", "p.csv")
    assert read("p.csv").fraud[oof.fold == 0].equals(oof.prediction[oof.fold == 0])


@pytest.mark.parametrize("options", [["--time", "time"], ["--group", "card"]])
def test_extra_rows_obey_the_time_cut_and_the_groups(cv, payments, options):
    own, extra = payments[:800], payments[800:]
    extra.to_csv("extra.csv", index=False)
    oof = cv(own, *options, "--extra", "extra.csv")
    scored = own[oof.fold == 3]
    barred = extra.time >= scored.time.min() if "time" in options else extra.card.isin(scored.card)
    extra.assign(fraud=extra.fraud ^ barred).to_csv("extra.csv", index=False)
    changed = cv(own, *options, "--extra", "extra.csv").prediction.fillna(0) != oof.prediction.fillna(0)
    assert not changed[oof.fold == 3].any()
    assert changed[oof.fold == 4].any()


def test_a_new_run_leaves_no_file_of_the_earlier_one(foldboost, cv, payments):
    cv(payments, "--test", "train.csv")
    foldboost("train", "train.csv", *ROLES, *QUICK, "--out", "run")
    foldboost("train", "train.csv", *ROLES, *QUICK, "--out", "fresh")
    assert sorted(os.listdir("run")) == sorted(os.listdir("fresh"))
    assert not Path("run/test.csv").exists()


def test_a_class_in_two_cases_is_one_class(foldboost, cv, payments):
    cv(payments)
    expected = pd.read_csv("run/oof.csv").prediction
    for words, options in [(["no", "yes"], []), (["legit", "fraud"], ["--positive", "fraud"])]:
        labels = pd.Series(np.take(words, payments.fraud))
        cv(payments.assign(fraud=labels.where(payments.id % 2 == 0, labels.str.title())), *options)
        assert pd.read_csv("run/oof.csv").prediction.equals(expected)
        foldboost("blend", "run", "run", "--out", "mix")
        assert metrics("mix")["mean"] == pytest.approx(metrics()["mean"])


def test_a_terminal_gets_a_bar_and_stdout_the_scores(foldboost, payments):
    payments.to_csv("train.csv", index=False)
    screen, terminal = pty.openpty()
    command = [foldboost.executable, "cv", "train.csv", *ROLES, *QUICK, "--out", "run"]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=terminal, text=True, check=True)
    shown = os.read(screen, 1 << 16).decode()
    os.close(screen)
    os.close(terminal)
    assert all(part in shown for part in ("device: ", "[#", "auc 0.", " left"))
    assert all(f"{score:.6f}" in done.stdout for score in metrics()["folds"])
