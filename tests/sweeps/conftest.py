import numpy as np
import pandas as pd
import pytest
from optuna.trial import TrialState
from parts import FIXED, Processes, Sweeper

import foldboost as fb


@pytest.fixture(scope="session")
def loans():
    rng = np.random.default_rng(1)
    rows = 900
    frame = pd.DataFrame(
        {
            "id": [f"{number:05}" for number in rng.permutation(rows)],
            "income": np.where(rng.random(rows) < 0.1, np.nan, rng.integers(20, 200, rows)),
            "debt": rng.integers(0, 100, rows),
            "branch": rng.integers(0, 25, rows),
            "purpose": rng.choice(["car", "house", "study"], rows),
        }
    )
    risk = 4 * frame.debt / frame.income.fillna(50) + (frame.purpose == "car") - 3
    return frame.assign(late=(rng.logistic(size=rows) < risk).astype(int))


@pytest.fixture
def processes(tmp_path):
    with Processes(tmp_path) as started:
        yield started


@pytest.fixture
def sweeper(processes, loans, tmp_path):
    loans.to_csv(tmp_path / "loans.csv", index=False)
    return Sweeper(processes, tmp_path / "loans.csv")


@pytest.fixture
def check_scores(loans):
    """Checks that the first and the last complete trials have exactly cross-validation's scores."""

    def check(trials, **options):
        complete = [trial for trial in trials if trial.state == TrialState.COMPLETE]
        assert complete
        for trial in complete[:3] + complete[3:][-3:]:
            run = fb.cross_validate(loans, "late", FIXED | trial.params | {"verbosity": -1}, id="id", **options)
            assert (trial.value, trial.user_attrs["result"]["folds"]) == (run.score, run.fold_scores)

    return check
