"""Sweeps on a Dask scheduler with two worker processes, and on the local clusters that a sweep starts itself."""

import os
import signal
import sys

import pytest
from distributed import Client
from optuna.trial import TrialState
from parts import ENDLESS, FIXED, LOOPBACK, PATIENCE, SPACE, Processes, free_port, is_alive, listening, until

import foldboost as fb
from foldboost.sweeps.clusters import connect
from foldboost.sweeps.settings import Settings

LOCAL = ["--host", LOOPBACK, "--no-dashboard", "--dashboard-address", f"{LOOPBACK}:0"]


class Cluster:
    def __init__(self, processes):
        self.processes = processes
        port = free_port()
        self.address = f"tcp://{LOOPBACK}:{port}"
        self._start("dask_scheduler", "--port", port)
        self.workers = [self._start_worker() for _ in range(2)]
        self.client = Client(self.address, timeout=PATIENCE, set_as_default=False)

    def _start(self, program, *arguments):
        path = {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
        return self.processes.start(
            sys.executable, "-m", f"distributed.cli.{program}", *LOCAL, *arguments, env=os.environ | path
        )

    def _start_worker(self):
        return self._start("dask_worker", self.address, "--no-nanny", "--nthreads", 1)

    def restore(self):
        self.workers = [worker if is_alive(worker) else self._start_worker() for worker in self.workers]
        until(lambda: len(self.client.nthreads()) == len(self.workers), "two workers")

    def actors(self):
        return sum(self.client.run(lambda dask_worker: len(dask_worker.state.actors)).values())


@pytest.fixture(scope="module")
def shared_cluster(tmp_path_factory):
    with Processes(tmp_path_factory.mktemp("dask")) as processes:
        started = Cluster(processes)
        with started.client:
            yield started


@pytest.fixture
def cluster(shared_cluster):
    shared_cluster.restore()
    return shared_cluster


def test_a_client_gives_the_same_scores_and_is_left_clean(cluster, loans, check_scores, tmp_path):
    options = {
        "features": "risk = mean(late, by=branch)",
        "join": loans[["id"]].assign(blank=None, code="a"),
        "folds": 3,
    }
    study = fb.sweep(
        loans, "late", SPACE, params=FIXED, id="id", trials=12, client=cluster.client, out=tmp_path, **options
    )
    check_scores(study.trials, **options)
    here = fb.cross_validate(loans, "late", FIXED | study.best_params, id="id", out=tmp_path / "here", **options)
    assert here.score == study.best_value
    assert (tmp_path / "model.fbm").read_bytes() == (tmp_path / "here" / "model.fbm").read_bytes()
    until(lambda: cluster.actors() == 0, "the workers to let go")


def test_workers_that_cannot_train_end_the_sweep_with_their_reason(cluster, loans):
    with pytest.raises(fb.InputError, match=r"no worker can train.*GPU"):
        fb.sweep(loans, "late", SPACE, id="id", client=cluster.client, device="cuda:99")


def test_workers_are_killed_pre_empted_and_replaced(cluster, sweeper, check_scores):
    driver = sweeper.start(ENDLESS, "--scheduler", cluster.address, "--pruner", "none", "--sampler", "random")
    sweeper.wait_for(driver, lambda: len(sweeper.workers()) == 2, "both workers to finish a trial")
    for worker, number in zip(cluster.workers, (signal.SIGKILL, signal.SIGTERM), strict=True):
        sweeper.wait_for_more(driver)
        worker.send_signal(number)
        worker.wait(PATIENCE)
    sweeper.wait_for(
        driver, lambda: all(f"{name} was lost" in driver.log() for name in sweeper.workers()), "the losses to be seen"
    )
    orphans = {trial.number for trial in sweeper.trials(TrialState.RUNNING)}
    assert orphans

    cluster.restore()
    complete = lambda: {trial.number for trial in sweeper.trials(TrialState.COMPLETE)}  # noqa: E731
    sweeper.wait_for(driver, lambda: orphans <= complete(), "the lost trials to be trained")
    driver.terminate()
    assert driver.wait(PATIENCE) == 128 + signal.SIGTERM
    assert not sweeper.trials(TrialState.FAIL)
    check_scores([trial for trial in sweeper.trials() if trial.number in orphans])


def test_a_killed_driver_leaves_the_workers_clean_and_resumes(cluster, sweeper):
    driver = sweeper.start(ENDLESS, "--scheduler", cluster.address)
    sweeper.wait_for_more(driver, 4)
    driver.kill()
    driver.wait(PATIENCE)
    until(lambda: cluster.actors() == 0, "the workers to let go")
    sweeper.check_resumes("--scheduler", cluster.address)


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_local_cluster_is_private_and_ends_with_its_driver(sweeper, processes, number, status):
    driver = sweeper.start(ENDLESS, "--workers", 2)
    sweeper.wait_for(driver, lambda: len(sweeper.workers()) == 2, "both workers to finish a trial")
    workers = processes.descendants(driver)
    assert listening([driver, *workers]) == {LOOPBACK}
    assert all(worker.startswith(f"tls://{LOOPBACK}:") for worker in sweeper.workers())
    (os.killpg if number == signal.SIGINT else os.kill)(driver.pid, number)  # A terminal's Ctrl-C reaches them all.
    assert driver.wait(PATIENCE) == status
    until(lambda: not any(map(is_alive, workers)), "the workers to end")
    assert "Traceback" not in driver.log()


def test_each_local_worker_sees_one_gpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,GPU-6a,GPU-7b")
    with connect(Settings(), gpus=[0, 2]) as (client, _):
        assert sorted(client.run(os.getenv, "CUDA_VISIBLE_DEVICES").values()) == ["5", "GPU-7b"]
