"""Labels and codes keep their spelling, and no label reaches a model through copied rows or row numbers."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas import read_csv as read

QUICK = ["--target", "fraud", "-p", "num_iterations=5"]


@pytest.fixture
def cv(foldboost):
    """Cross-validates on the folds in `part`, and returns the predictions and the notes."""

    def run(own, *options, extra=None):
        own.to_csv("own.csv", index=False)
        if extra is not None:
            extra.to_csv("extra.csv", index=False)
            options = (*options, "--extra", "extra.csv")
        notes = foldboost("cv", "own.csv", *QUICK, "--fold-column", "part", *options, "--out", "run").stderr
        return read("run/oof.csv").prediction, notes

    return run


@pytest.mark.parametrize("ids", ["kept", "new", "absent", "unnamed"])
def test_no_fold_trains_on_a_copy_of_a_row_that_it_scores(cv, payments, ids):
    rows = payments.assign(part=payments.id % 3)
    own, extra = rows[:800], rows[600:]
    if ids == "new":
        extra = extra.assign(id=extra.id + 5000, amount=extra.amount.astype("float32").astype(float))
    if ids == "absent":
        extra = extra.drop(columns=["id", "distance"])
    options = [] if ids == "unnamed" else ["--id", "id"]
    found, notes = cv(own, *options, extra=extra)
    assert "200 of the extra rows" in notes
    by_hand, _ = cv(own, *options, extra=extra[(extra.index >= 800) | (extra.part != 1)])
    assert found[own.part == 1].equals(by_hand[own.part == 1])


def test_no_copy_of_a_validation_row_is_trained_on(foldboost, payments):
    for name, rows in {"own": payments[:600], "valid": payments[600:900], "more": payments[900:]}.items():
        rows.to_csv(f"{name}.csv", index=False)
    train = ["train", "own.csv", *QUICK, "--id", "id", "--valid", "valid.csv", "--extra", "more.csv"]
    foldboost(*train, "--out", "clean")
    foldboost(*train, "--extra", "valid.csv", "--out", "run")
    assert read("run/oof.csv").equals(read("clean/oof.csv"))


@pytest.mark.parametrize("values", [2, 12, 30])
def test_rows_that_are_alike_by_chance_are_trained_on(cv, values):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.integers(0, [values, values, 2, 3], (1200, 4)), columns=["a", "b", "fraud", "part"])
    own, extra = rows[:600], rows[600:]
    by_hand, _ = cv(pd.concat([own.assign(extra_source=0), extra.assign(part=-1, extra_source=1)]))
    assert cv(own, extra=extra)[0].equals(by_hand[:600])


def test_another_source_may_use_the_same_ids(cv, payments):
    own, extra = payments[:600].assign(part=payments.id % 3), payments[600:]
    reused, _ = cv(own, "--id", "id", extra=extra.assign(id=own.id.to_numpy()))
    assert reused.equals(cv(own, "--id", "id", extra=extra)[0])


def test_an_index_saved_twice_is_no_input(cv, payments):
    own = payments.assign(part=payments.id % 3).sort_values("fraud")
    found, notes = cv(own.assign(**{"Unnamed: 0": range(len(own))}))
    assert "('Unnamed: 0') has no name" in notes
    assert found.equals(cv(own)[0])


@pytest.mark.parametrize("labels", [("False", "True"), ("00", "01")])
def test_labels_come_back_as_given_and_match_their_numbers(foldboost, cv, payments, labels):
    own, extra = payments[:800].assign(part=payments.id % 3), payments[800:]
    expected, _ = cv(own, "--id", "id", extra=extra)
    spelt = own.assign(fraud=np.array(labels)[own.fraud])
    spelt[["id"]].assign(verdict=spelt.fraud).to_csv("joined.csv", index=False)
    found, notes = cv(spelt, "--id", "id", "--join", "joined.csv", extra=extra)
    assert "'verdict' is a copy of the target" in notes
    assert found.equals(expected)
    assert read("run/oof.csv", dtype=str).fraud.tolist() == spelt.fraud.tolist()
    foldboost("blend", "run", "run", "--out", "blend")
    assert cv(spelt, "-p", "objective=regression")[0].equals(cv(own, "-p", "objective=regression")[0])


def test_codes_keep_their_zeros_from_training_to_prediction(foldboost, payments):
    classes = payments.shop.map({"books": "01", "food": "1", "games": "02", "travel": "02"})
    own = pd.DataFrame({"card": payments.card.map("{:03}".format), "shop": "0" + classes, "fraud": classes})
    own.to_csv("own.csv", index=False)
    pd.DataFrame({"card": range(60), "age": range(60)}).to_csv("cards.csv", index=False)
    join = ["--join", "cards.csv", "--on", "card"]
    foldboost("train", "own.csv", *QUICK, *join, "--categorical", "shop", "--test", "own.csv", "--out", "run")
    assert read("run/test.csv", dtype=str).fraud.tolist() == classes.tolist()
    assert "1200 of 1200 rows" in foldboost("predict", "run", "own.csv", *join, "--out", "p.csv").stderr
    assert Path("p.csv").read_text() == Path("run/test.csv").read_text()
