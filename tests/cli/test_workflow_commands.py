"""screen, blend and the options around them, through files. tests/python/test_workflows.py checks their arithmetic."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

QUICK = ("--id", "id", "--folds", 3, "-p", "num_iterations=15", "-p", "num_leaves=7")


def read(path):
    return pd.read_csv(path, dtype={"id": str})


def figures(run):
    return json.loads(Path(run, "metrics.json").read_text())


@pytest.fixture
def cv(foldboost, payments):
    frame = payments.assign(id=payments.id.map("{:06}".format))
    frame[:800].to_csv("train.csv", index=False)
    frame[800:1000].to_csv("extra.csv", index=False)
    frame[1000:].to_csv("test.csv", index=False)

    def run(out, *more, target="fraud", status=0):
        return foldboost(
            "cv", "train.csv", "--target", target, "--test", "test.csv", *QUICK, "--out", out, *more, status=status
        )

    return run


def test_screening_feeds_drop_from(foldboost, payments):
    name = "=late,[x]*"
    frame = payments.assign(**{name: (payments.fraud - 0.5) * (payments.time - 150)})
    frame.to_csv("train.csv", index=False)
    frame.assign(amount=frame.amount + 500).to_csv("test.csv", index=False)
    data = ("train.csv", "--target", "fraud", "--id", "id", "--time", "time", "--drop", "card,shop")
    done = foldboost("screen", *data, "--test", "test.csv", "--folds", 1, "--out", "screen.csv")
    assert done.stdout.endswith(f"2 of 3 to drop: amount,{name}\n")
    assert list(read("screen.csv")) == ["feature", "first_block", "last_block", "drift", "drop"]
    foldboost("cv", *data, "--drop-from", "screen.csv", "--out", "run")
    assert read("run/importance.csv").feature.tolist() == ["distance"]
    assert "is an input" in foldboost("screen", *data, "--out", "train.csv", status=2).stderr


def test_a_teacher_and_its_findings(cv):
    cv("first")
    cuts = ("--extra", "extra.csv", "--extra-below", 0.2, "--pseudo-below", 0.1, "--pseudo-above", 0.8)
    done = cv("second", "--teacher", "first", *cuts, "--undersample", 1, "--uid", "card", "--threshold", 0.6)
    oof = read("second/oof.csv")
    assert oof.id.tolist() == read("train.csv").id.tolist()
    assert f"recall {metrics.recall_score(oof.fraud, oof.prediction >= 0.6):.4f}" in done.stdout
    assert f"seen uids: {read('second/oof_details.csv').uid_seen.sum()} rows" in done.stdout
    assert "the teacher chose" in done.stderr
    assert "the teacher labelled" in done.stderr
    assert "fold 1 scores other rows" in cv("third", "--teacher", "first", *cuts, "--fold-seed", 1, status=2).stderr
    assert not Path("third").exists()


def test_blending_saved_runs(foldboost, cv):
    cv("a", "--drop", "amount")
    cv("b", "--drop", "shop", "--fold-seed", 1)
    cv("mix")
    foldboost("blend", "a", "b", "--weights", "1,3", "--out", "mix")
    assert {path.name for path in Path("mix").iterdir()} == {"metrics.json", "oof.csv", "test.csv"}
    for file, column in (("oof.csv", "prediction"), ("test.csv", "fraud")):
        a, b, mix = (read(f"{run}/{file}") for run in ("a", "b", "mix"))
        pd.testing.assert_frame_equal(mix, a.assign(**{column: a[column] / 4 + b[column] * 3 / 4}))

    foldboost("blend", "a", "b", "mix", "--rank", "--out", "fitted")
    assert figures("fitted")["mean"] >= max(figures("fitted")["run_scores"])
    assert sum(figures("fitted")["weights"]) == pytest.approx(1)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("a",), "from 2 to 100 runs, not 1"),
        (("a", "nowhere"), "nowhere is not a run directory"),
        (("a", "b", "--weights", "1"), "1 weights for 2 runs"),
        (("a", "b", "--weights", "1,-1"), "0 or more"),
        (("a", "b", "--weights", "1,x"), "needs numbers, not 'x'"),
        (("a", "out"), "which is an input"),
    ],
)
def test_bad_blends_keep_the_earlier_run(foldboost, cv, words, message):
    for run in ("a", "b", "out"):
        cv(run)
    assert message in foldboost("blend", *words, "--out", "out", status=2).stderr
    assert Path("out/model.fbm").exists()


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        ("metrics.json", lambda text: text[:50], "is damaged"),
        ("metrics.json", lambda text: text.replace('"target"', '"aim"'), "is damaged"),
        ("oof.csv", lambda text: text[: text.rindex(",")] + ",\n", "row 800 of the scored rows"),
        ("oof.csv", lambda text: "id\n1\n", "lacks some of its columns"),
        ("test.csv", lambda text: text[: text.rindex(",")] + ",\n", "row 200 of b/test.csv has no prediction"),
    ],
)
def test_a_damaged_run_is_named(foldboost, cv, file, damage, message):
    cv("a")
    cv("b")
    Path("b", file).write_text(damage(Path("b", file).read_text()))
    assert message in foldboost("blend", "a", "b", "--out", "out", status=2).stderr


def test_top_classes_from_cv_predict_and_blend(foldboost, cv):
    assert "MAP@3: " in cv("a", "--top-k", 3, target="shop").stdout
    foldboost("predict", "a", "test.csv", "--top-k", 3, "--out", "again.csv")
    assert Path("again.csv").read_text() == Path("a/test.csv").read_text()

    cv("b", "--drop", "amount", target="shop")
    foldboost("blend", "a", "b", "--weights", "1,1", "--out", "mix")
    mean = sum(read(path).filter(like="prediction_") for path in ("a/test_probabilities.csv", "b/test.csv")) / 2
    best = np.array(figures("mix")["classes"])[np.argsort(-mean.to_numpy(), kind="stable")[:, :3]]
    assert read("mix/test.csv").to_dict("list") == {
        "id": read("test.csv").id.tolist(),
        "shop": list(map(" ".join, best)),
    }
