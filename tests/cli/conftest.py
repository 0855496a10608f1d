"""Fixtures for the tests of the executable."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

EXECUTABLE = Path(os.environ.get("FOLDBOOST_EXECUTABLE", Path(__file__).parents[2] / "build" / "foldboost")).resolve()


@pytest.fixture
def foldboost(tmp_path, monkeypatch):
    """Runs the executable in the test's own folder, checks its exit status, and returns the finished process."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        command = [EXECUTABLE, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=120, check=False)
        assert done.returncode == status, done.stderr
        return done

    run.executable = EXECUTABLE
    return run


@pytest.fixture
def payments():
    """1,200 seeded rows with an id, unsorted and tied times, a card, text, missing values and a learnable `fraud`."""
    rng = np.random.default_rng(0)
    rows = 1200
    frame = pd.DataFrame(
        {
            "id": rng.permutation(rows) + 1000,
            "time": rng.integers(0, 300, rows),
            "card": rng.integers(0, 60, rows),
            "amount": rng.gamma(2, 50, rows).round(2),
            "distance": np.where(rng.random(rows) < 0.2, np.nan, rng.normal(size=rows).round(3)),
            "shop": rng.choice(["books", "food", "games", "travel"], rows),
        }
    )
    risk = frame.amount / 40 + frame.distance.fillna(1) + 2 * (frame.shop == "games") - 4.5
    return frame.assign(fraud=(rng.logistic(size=rows) < risk).astype(int))
