"""`fb.sweep` in one process, and the callback for users' own loops."""

import json
import signal

import optuna
import pandas as pd
import pytest
from optuna.trial import TrialState
from parts import ENDLESS, FIXED, SPACE

import foldboost as fb
from foldboost.sweeps.board import Board
from foldboost.sweeps.ledger import Ledger
from foldboost.sweeps.space import parse_space
from foldboost.sweeps.worker import News


def sweep(frame, space=SPACE, **options):
    return fb.sweep(frame, "late", space, **{"id": "id", "params": FIXED, "trials": 3} | options)


def test_the_default_search_repeats_itself_and_spares_what_is_fixed(loans):
    first, second = (sweep(loans, None, trials=14, params=FIXED | {"reg_lambda": 2}) for _ in range(2))
    assert [(t.params, t.state, t.value) for t in first.trials] == [(t.params, t.state, t.value) for t in second.trials]
    assert {"num_leaves", "lambda_l1"} < first.best_params.keys()
    assert "lambda_l2" not in first.best_params


def test_ranges_of_every_kind(loans, check_scores):
    space = {
        "eta": optuna.distributions.FloatDistribution(0.05, 0.2),
        "extra_trees": [True, False],
        "objective": "choice(binary, cross_entropy)",
        "monotone_constraints": "choice([-1,1,0,0], [0,0,0,0])",
    }
    study = sweep(loans, space, trials=6, params=FIXED | {"metric": "auc"})
    assert {trial.state for trial in study.trials} <= {TrialState.COMPLETE, TrialState.PRUNED}
    check_scores([trial for trial in study.trials if trial.params["objective"] == "binary"])


def test_a_loss_is_minimised(loans):
    study = sweep(loans, params=FIXED | {"metric": "binary_logloss"})
    assert study.best_value == min(trial.value for trial in study.trials)


def test_a_failing_trial_is_recorded_and_the_rest_go_on(loans, tmp_path):
    sweep(loans, {"num_leaves": [1, 4, "=cmd()"]}, trials=9, out=tmp_path, sampler="random", pruner="none")
    table = pd.read_csv(tmp_path / "trials.csv")
    assert set(zip(table.num_leaves, table.state, strict=True)) == {
        ("1", "FAIL"),
        ("4", "COMPLETE"),
        ("'=cmd()", "FAIL"),
    }
    assert table.error[table.state == "FAIL"].str.contains("num_leaves").all()
    with pytest.raises(fb.InputError, match=r"no trial gave a score.*num_leaves"):
        sweep(loans, {"num_leaves": [1]})


def test_resuming_with_anything_else_is_refused(loans, tmp_path):
    sweep(loans, out=tmp_path)
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    changed = loans.copy()
    changed.loc[7, "debt"] += 1
    for frame, options, message in (
        (changed, {}, "other data"),
        (loans[::-1], {}, "other data"),
        (loans, {"folds": 4}, "other folds"),
        (loans, {"fold_seed": 1}, "other folds"),
        (loans, {"drop": "debt"}, "other options"),
        (loans, {"seeds": 2}, "other options"),
        (loans, {"params": {"num_iterations": 9}}, "other fixed parameters"),
        (loans, {"space": {"num_leaves": [3, 4]}}, "another kind of range"),
    ):
        with pytest.raises(fb.InputError, match=message):
            sweep(frame, out=tmp_path, trials=5, **options)

    # Neither threads nor the storage of numbers changes a score, and a finished sweep trains nothing.
    sweep(loans.astype({"debt": "float32"}), out=tmp_path, threads=1)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before
    assert len(sweep(loans, SPACE | {"num_leaves": "int(2,9,log)"}, out=tmp_path, trials=5, test=loans).trials) == 5
    assert (tmp_path / "test.csv").exists()


def test_a_users_own_files_are_not_replaced(loans, tmp_path):
    (tmp_path / "best.json").write_text("{}")
    with pytest.raises(fb.InputError, match="not from an earlier sweep"):
        sweep(loans, out=tmp_path)


def test_the_time_limit_leaves_a_best_run_and_trials_that_wait(loans, tmp_path):
    study = sweep(loans, {"num_iterations": [5, 100_000]}, trials=ENDLESS, timeout=1e-9, out=tmp_path, batch=8)
    assert {trial.state for trial in study.trials} == {TrialState.COMPLETE, TrialState.WAITING}
    assert json.loads((tmp_path / "metrics.json").read_text())["mean"] == study.best_value


def test_ctrl_c_returns_a_study_that_is_kept_nowhere_else(loans):
    class Impatient(optuna.pruners.BasePruner):
        def prune(self, study, trial):
            if study.get_trials(states=[TrialState.COMPLETE]):
                signal.default_int_handler(signal.SIGINT, None)
            return False

    assert sweep(loans, trials=ENDLESS, pruner=Impatient()).best_value > 0.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"space": {"num_leafs": [2]}}, "did you mean"),
        ({"space": {"num_leaves": "int(9,2)"}}, "range of num_leaves"),
        ({"space": {"num_leaves": "int(2.5,9)"}}, "range of num_leaves"),
        ({"space": {"num_leaves": "choice()"}}, "range of num_leaves"),
        ({"space": {"num_leaves": (2, 9)}}, r"int\(31,511,log\)"),
        ({"space": {"eta": "float(0,1,log)"}}, "range of eta"),
        ({"space": {"eta": "float(0.1,inf)"}}, "finite"),
        ({"space": {"eta": [0.1], "learning_rate": [0.2]}}, "more than one range"),
        ({"space": {"metric": ["auc"]}}, "cannot be searched"),
        ({"trials": 0}, "above 0"),
        ({"sampler": "grid"}, "tpe or random"),
        ({"slurm": {}}, "needs `out`"),
    ],
)
def test_bad_arguments(loans, options, message):
    with pytest.raises(fb.InputError, match=message):
        sweep(loans, **options)


def test_a_trial_that_kills_its_workers_fails_and_takes_no_other_with_it():
    study = optuna.create_study()
    ledger = Ledger(study, parse_space(SPACE.items()), Board(study, "l2", 8, -1), 8, None)

    def exchange(starts, _drops):
        if any(number == 1 for number, _ in starts):
            raise ConnectionResetError
        return [News(number, 1, 0.5, True, [0.5], "") for number, _ in starts], 4

    for _ in range(3):
        with pytest.raises(ConnectionResetError):
            ledger.feed("doomed", exchange)
    ledger.feed("last", exchange)
    assert [trial.state.name for trial in study.trials] == ["COMPLETE", "FAIL", *["COMPLETE"] * 6]


def test_the_callback_reports_the_fold_mean_and_prunes(loans):
    data = fb.Dataset(loans[["income", "debt"]], loans.late)
    params = {"objective": "binary", "metric": "auc", "verbosity": -1}
    curve = fb.cv(params, data, 12)["valid auc-mean"]

    trial = optuna.create_study(direction="maximize").ask()
    fb.cv(params, data, 12, callbacks=[fb.optuna_pruning(trial)])
    assert trial.study.trials[0].intermediate_values == dict(enumerate(curve, 1))

    trial = optuna.create_study(direction="maximize", pruner=optuna.pruners.ThresholdPruner(lower=2)).ask()
    with pytest.raises(optuna.TrialPruned):
        fb.cv(params, data, 12, callbacks=[fb.optuna_pruning(trial, period=5)])
    assert trial.study.trials[0].intermediate_values == {5: curve[4]}

    with pytest.raises(fb.InputError, match="direction"):
        fb.cv(params, data, 12, callbacks=[fb.optuna_pruning(optuna.create_study().ask())])
    with pytest.raises(fb.InputError, match="validation set"):
        fb.train(params, data, 12, valid_sets=[data], callbacks=[fb.optuna_pruning(trial)])
