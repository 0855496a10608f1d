"""`foldboost sweep` in one process, and its hand-off to Python."""

import json
import os
import pty
import shutil
import signal
import sys

import pandas as pd
import pytest
from optuna.trial import TrialState
from parts import ENDLESS, EXECUTABLE, PATIENCE, SPACE

FEATURES = "risk = mean(late, by=branch, smooth=5)\n"


def test_leaves_the_run_that_cv_gives_for_its_best_parameters(sweeper, processes, loans, tmp_path, check_scores):
    (tmp_path / "job.features").write_text(FEATURES)
    (tmp_path / "optuna.py").write_text("raise SystemExit('a file in the current folder was imported')")
    loans.drop(columns="late")[:50].to_csv(tmp_path / "test.csv", index=False)
    options = ["--features", "job.features", "--test", "test.csv", "--folds", 3]
    log = sweeper.run(24, *options, space=SPACE | {"max_bins": "choice(15, 255)"})
    check_scores(sweeper.trials(), features=FEATURES, folds=3)

    table = pd.read_csv(sweeper.out / "trials.csv")
    assert list(table.columns) == ["trial", "state", "score", *SPACE, "max_bin"]
    assert list(table.trial) == list(range(24))
    assert set(table.state) == {"COMPLETE", "PRUNED"}
    assert list(table.score.isna()) == list(table.state == "PRUNED")
    best = table.loc[table.score.idxmax()]
    assert f"{best.score:#.6g}" in log
    assert json.loads((sweeper.out / "best.json").read_text())["feature_fraction"] == pytest.approx(
        best.feature_fraction
    )

    data = [sweeper.table, "--target", "late", "--id", "id", *options]
    assert processes.start(EXECUTABLE, "cv", *data, "--params", "out/best.json", "--out", "cv").wait(PATIENCE) == 0
    for name in ("model.fbm", "oof.csv", "test.csv", "importance.csv"):
        assert (sweeper.out / name).read_bytes() == (tmp_path / "cv" / name).read_bytes(), name


def test_resumes_after_every_kind_of_end(sweeper):
    for number, status in ((signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)):
        kept = sweeper.finished()
        driver = sweeper.start(ENDLESS)
        sweeper.wait_for_more(driver)
        if number == signal.SIGINT:
            assert "another sweep is running" in sweeper.run(1, status=2)
        driver.send_signal(number)
        assert driver.wait(PATIENCE) == status
        assert "Traceback" not in driver.log()
        assert all(sweeper.trials()[trial.number] == trial for trial in kept)
        if number != signal.SIGKILL:
            assert not sweeper.trials(TrialState.RUNNING)
            assert len(pd.read_csv(sweeper.out / "trials.csv")) == len(sweeper.trials())

    # What a kill in the middle of a write leaves.
    journal = sweeper.out / "study.journal"
    journal.write_bytes(journal.read_bytes() + b'{"op_code":4,"wor')
    sweeper.check_resumes()
    drawn = [trial.params["feature_fraction"] for trial in sweeper.trials()]
    assert len(set(drawn)) == len(drawn)


def test_a_terminal_shows_the_table_live(sweeper):
    screen, terminal = pty.openpty()
    driver = sweeper.start(ENDLESS, stderr=terminal)
    os.close(terminal)
    os.set_blocking(screen, False)
    with open(screen, "rb", buffering=0) as file:
        shown = bytearray()
        redrawn = lambda: shown.extend(file.read(65536) or b"") or shown.count(b"num_leaves  feature_fraction") > 1  # noqa: E731
        sweeper.wait_for(driver, redrawn, "a second table")
    assert b"running" in shown
    assert b"A\x1b[J" in shown


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-s", "num_leaves"], "NAME=RANGE"),
        (["--batch", "few"], "--batch needs a whole number"),
        (["--queue", "gpu"], "--queue goes with --slurm"),
        (["--drop", "incme"], "did you mean 'income'"),
    ],
)
def test_bad_options_leave_nothing(sweeper, arguments, message):
    assert message in sweeper.run(3, *arguments, status=2)
    assert not sweeper.out.exists()


def test_says_how_to_install_the_package(sweeper, processes, tmp_path):
    shutil.copy(EXECUTABLE, tmp_path / "foldboost")
    (tmp_path / "python3").write_text(f'#!/bin/sh\nexec "{sys.executable}" -I -S "$@"\n')
    (tmp_path / "python3").chmod(0o755)
    words = ["sweep", sweeper.table, "--target", "late", "--out", "out"]
    process = processes.start(tmp_path / "foldboost", *words)
    assert process.wait(PATIENCE) == 1
    assert "pip install" in process.log()
