"""Bad input ends with status 2 and a message that names the cause, and changes no file."""

import shutil
from pathlib import Path

import numpy as np
import pytest

CV = "cv train.csv --target fraud --id id -p num_iterations=2 --out run"


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def with_row_7(column, value):
    return column.astype(object).mask(column.index == 6, value)


@pytest.fixture
def refused(foldboost, payments):
    """Runs a command line beside an earlier run and some faulty files, and returns its message."""
    payments.to_csv("train.csv", index=False)
    foldboost(*CV.split(), "--test", "train.csv")
    payments.assign(
        gap=with_row_7(payments.fraud, np.nan),
        minus=with_row_7(payments.amount, -1),
        verdict=np.where(payments.fraud, "fraud", "legit"),
        unknown=with_row_7(payments.shop, "NA"),
        stars=payments.card % 5,
        part=np.where(payments.fraud, payments.id % 2, payments.id % 3),
        same=1,
    ).to_csv("odd.csv", index=False)
    payments.drop(columns="amount").to_csv("short.csv", index=False)
    payments[["id"]].assign(detail=payments.card).to_csv("details.csv", index=False)
    payments.assign(id=-payments.id).to_csv("later.csv", index=False)
    Path("cut.fbm").write_bytes(Path("run/model.fbm").read_bytes()[:500])
    Path("list.json").write_text("[1]")
    Path("bad.features").write_text("x = mean(amont)\n")

    def run(line):
        before = files()
        done = foldboost(*line.split(), status=2)
        assert files() == before
        assert done.stdout == ""
        return done.stderr

    return run


def check_all(refused, cases):
    for line, *parts in cases:
        message = refused(line)
        assert all(part in message for part in parts), (line, message)


def test_usage(refused):
    cases = [
        ("", "Usage"),
        ("predikt", "did you mean 'predict'"),
        ("cv --target fraud --out run", "TRAIN is missing"),
        ("cv train.csv --out run", "--target is required"),
        (f"{CV} --fods 3", "did you mean '--folds'"),
        (f"{CV} --folds", "folds"),
        (f"{CV} --folds 2.5", "whole number"),
        (f"{CV} --folds 1", "--folds must be from 2"),
        (f"{CV} --seeds 0", "--seeds"),
        (f"{CV} --target card", "more than once"),
        (f"{CV} --split grup", "did you mean 'group'"),
        (f"{CV} --split time", "needs --time"),
        (f"{CV} --split group", "needs --group"),
        (f"{CV} --split shuffle --group card", "only for --split group"),
        (f"{CV} --gap 5", "only for --split time"),
        (f"{CV} --test-join details.csv", "needs --test"),
        (f"{CV} --device tpu", "tpu"),
        (f"{CV} -p num_leavs=3", "did you mean 'num_leaves'"),
        (f"{CV} -p num_leaves=1", "num_leaves"),
        (f"{CV} -p num_leaves", "NAME=VALUE"),
        (f"{CV} --params list.json", "JSON object"),
        (f"{CV} --params train.csv", "not valid JSON"),
        (f"{CV} --features absent", "cannot read absent"),
    ]
    check_all(refused, cases)


def test_data(refused):
    odd = "cv odd.csv --out run --target"
    cases = [
        (f"{odd} fruad", "did you mean 'fraud'"),
        (f"{odd} gap", "row 7", "'gap' is missing"),
        (f"{odd} unknown", "row 7", "'unknown' is missing"),
        (f"{odd} minus -p objective=poisson", "row 7 of odd.csv"),
        (f"{odd} fraud --weight minus", "row 7", "negative"),
        (f"{odd} fraud --weight gap", "row 7", "missing"),
        (f"{odd} fraud --time gap", "row 7", "missing"),
        (f"{odd} fraud --fold-column gap", "row 7"),
        (f"{odd} fraud --fold-column part", "fold 2", "one class"),
        (f"{odd} fraud --weight fraud", "another role"),
        (f"{odd} verdict", "--positive"),
        (f"{odd} verdict --positive bad", "'fraud' and 'legit'"),
        (f"{odd} stars", "-p objective="),
        (f"{odd} same", "only one value"),
        (f"{odd} shop -p objective=regression", "is text"),
        (f"{CV} --drop amont", "did you mean 'amount'"),
        (f"{CV} --drop *", "no column left"),
        (f"{CV} --group shop", "4 groups"),
        (f"{CV} --time time --gap 1000", "no training rows in fold 1"),
        (f"{CV} --features bad.features", "amont", "amount"),
        (f"{CV} --join short.csv --on card", "duplicate key"),
        (f"{CV} --join details.csv --on card", "details.csv has no column 'card'"),
        (f"{CV} --join details.csv --test later.csv", "--test-join"),
        (f"{CV} --test short.csv", "short.csv has no column 'amount'"),
        (f"{CV} --extra details.csv", "details.csv has no column 'fraud'"),
    ]
    check_all(refused, cases)


def test_models_and_outputs(refused):
    Path("data").mkdir()
    Path("data/test.csv").write_text("the user's own")
    shutil.copytree("data", "project")
    Path("project/metrics.json").write_text('{"auc": 0.9}')
    cases = [
        ("predict cut.fbm train.csv --out p.csv", "cut.fbm", "damaged"),
        ("predict train.csv train.csv --out p.csv", "not a foldboost model"),
        ("predict run short.csv --out p.csv", "no column 'amount'"),
        ("predict run train.csv --fold 6 --out p.csv", "1, 2, 3, 4, 5"),
        ("predict run train.csv --out ./train.csv", "is an input"),
        ("predict run train.csv --out run/model.fbm", "is an input"),
        ("export run --fold 1 --out run/model.fbm", "is an input"),
        ("export run --out model.txt", "--fold"),
        ("predict run train.csv --out -", "standard output"),
        ("cv train.csv --target fraud --out=-", "standard output"),
        (f"{CV} --test run/test.csv", "is an input"),
        ("cv train.csv --target fraud --out data", "not from an earlier run"),
        ("cv train.csv --target fraud --out project", "not from an earlier run"),
        ("cv train.csv --target fraud --out short.csv/run", "short.csv"),
    ]
    check_all(refused, cases)


def test_files_that_are_read_side_by_side_are_reported_in_order(foldboost):
    """The first file is the slowest to read."""
    rows = "".join(f"{i},{i % 2}\n" for i in range(300_000))
    command = "train left.csv --join right.csv --on id --target y -p num_iterations=1 --out run"
    Path("left.csv").write_text(f"id,y\n{rows},\n")
    Path("right.csv").write_text("id,x\n1,1\n,\n2,2\n")
    notes = foldboost(*command.split()).stderr
    assert notes.index("left.csv: left out 1 row") < notes.index("right.csv: left out 1 row")
    Path("left.csv").write_text(f"id,y\n{rows}1,2,3\n")
    Path("right.csv").unlink()
    assert "line 300002 of left.csv" in foldboost(*command.split(), status=2).stderr
