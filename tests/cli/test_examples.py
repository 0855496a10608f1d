"""Runs docs/examples as a user would, on generated files, and scores what they would submit."""

import json
import os
import subprocess
import sys
from pathlib import Path

import competitions
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"
QUICK = ("-p", "num_iterations=30", "-p", "learning_rate=0.1")


@pytest.fixture
def example(foldboost):
    def run(name, *arguments):
        command = [sys.executable if name.endswith(".py") else "sh", EXAMPLES / name, *arguments]
        path = f"{foldboost.executable.parent}{os.pathsep}{os.environ['PATH']}"
        done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PATH": path}, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def figures(run):
    return json.loads(Path(run, "metrics.json").read_text())


def submitted_auc(run, answers):
    submission = pd.read_csv(f"{run}/test.csv")
    assert list(submission) == list(answers)
    assert submission.iloc[:, 0].tolist() == answers.iloc[:, 0].tolist()
    return roc_auc_score(answers.iloc[:, 1], submission.iloc[:, 1])


def test_card_fraud(example):
    answers = competitions.ieee_cis()
    example("card_fraud.sh", *QUICK)
    verdicts = pd.read_csv("screen.csv", index_col="feature")["drop"]
    assert "inconsistent" in verdicts["V1"]
    assert "drifts" in verdicts["V2"]
    assert set(pd.read_csv("card_fraud/importance.csv").feature) == set(verdicts.index[verdicts.isna()])

    months = pd.to_datetime(pd.read_csv("train_transaction.csv").TransactionDT, unit="s", origin="2017-11-30").dt.month
    assert months.groupby(pd.read_csv("card_fraud/oof.csv").fold).nunique().tolist() == [1] * 6
    assert submitted_auc("card_fraud", answers) > 0.85
    assert Path("card_fraud/report.html").read_text().count("<figure") == 9


def test_customers(example):
    answers = competitions.ieee_cis()
    printed = example("customers.sh", *QUICK, "--drop", "V*")
    assert printed.count("unseen uids") == 2
    assert figures("customers")["seen"]["score"] > figures("without_customers")["seen"]["score"]
    assert submitted_auc("customers", answers) > submitted_auc("without_customers", answers)


def test_products(example):
    due = competitions.santander()
    assert "MAP@7" in example("products.py", "20")
    submission = pd.read_csv("products/test.csv", index_col="ncodpers")
    assert submission.index.tolist() == pd.read_csv("test_ver2.csv").ncodpers.tolist()
    assert list(submission) == ["added_products"]
    lists = submission.added_products.str.split(" ")
    assert all(len(set(names) & set(competitions.PRODUCTS)) == 7 for names in lists)
    assert (lists.str[0][due.index] == due).mean() > 0.9


def test_rare_fraud(example):
    competitions.creditcard()
    lines = example("rare_fraud.py").splitlines()
    (recall, precision), (sampled_recall, sampled_precision) = (
        [float(word.rstrip(",")) for word in lines[at].split()[3::2]] for at in (1, 4)
    )
    assert sampled_recall > recall > 0.7
    assert precision > sampled_precision
    assert Path("class_counts.png").read_bytes().startswith(b"\x89PNG")
    assert "Confusion matrix at 0.9" in Path("rare_fraud.html").read_text()


def test_loans(example, foldboost):
    answers = competitions.loans()
    example("loans.sh", *QUICK)
    assert len(pd.read_csv("more_rows/oof.csv")) == len(pd.read_csv("train_public.csv"))
    assert "extra_source" in pd.read_csv("more_rows/importance.csv").feature.tolist()
    assert figures("loans")["mean"] >= max(figures("loans")["run_scores"])
    assert submitted_auc("loans", answers) > 0.85

    for file in ("train_public.csv", "train_internet.csv"):
        foldboost("features", file, "--features", EXAMPLES / "loans.features", "--out", "built.csv")
        built = pd.read_csv("built.csv")
        assert built.credit_years.between(0, 33).all()
        assert set(built.years_worked.dropna()) == {0, 1, 3, 10}
