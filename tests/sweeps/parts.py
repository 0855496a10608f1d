"""Processes that the tests start, and ways to wait for them that hold on a slow machine."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import time
from pathlib import Path

import optuna
import psutil
from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend
from optuna.trial import TrialState

EXECUTABLE = Path(os.environ.get("FOLDBOOST_EXECUTABLE", Path(__file__).parents[2] / "build" / "foldboost")).resolve()
LOOPBACK = "127.0.0.1"
PATIENCE = 180
ENDLESS = 1_000_000  # Trials, for a sweep that the test will stop.
FIXED = {"num_iterations": 50, "verbosity": 1}
SPACE = {"num_leaves": "int(2,31,log)", "feature_fraction": "float(0.3,1)"}


def until(condition, what):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return value


def free_port():
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return probe.getsockname()[1]


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def listening(processes):
    """The addresses that those processes accept TCP connections on."""
    return {
        each.laddr.ip
        for process in processes
        for each in process.net_connections("tcp")
        if each.status == psutil.CONN_LISTEN
    }


def _as_from_a_terminal():
    """A process group of its own, and a Ctrl-C that is not ignored, as it is where the tests run in the background."""
    os.setsid()
    signal.signal(signal.SIGINT, signal.SIG_DFL)


class Processes(contextlib.AbstractContextManager):
    """Starts processes with their output in files. At the end it kills them and their descendants, and no others."""

    def __init__(self, folder):
        self.folder = folder
        self._started = []
        self._descendants = []

    def start(self, *command, **options):
        log = self.folder / f"process-{len(self._started)}.log"
        with log.open("wb") as file:
            options = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file, "cwd": self.folder} | options
            process = psutil.Popen(list(map(str, command)), preexec_fn=_as_from_a_terminal, **options)
        process.log = lambda: log.read_text(errors="replace")
        self._started.append(process)
        return process

    def descendants(self, process):
        """Notes them too, since they cannot be found once their parent is dead."""
        found = process.children(recursive=True)
        self._descendants += found
        return found

    def __exit__(self, *_):
        for process in filter(is_alive, self._started):
            self.descendants(process)
        for process in self._started + self._descendants:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        for process in self._started:
            process.wait(PATIENCE)
            print(f"--- {process.args}\n{process.log()}")  # Shown if the test failed.


class Sweeper:
    """`foldboost sweep` on one file and one folder."""

    def __init__(self, processes, table):
        self.processes, self.table, self.out = processes, table, processes.folder / "out"

    def start(self, trials, *arguments, space=SPACE, **options):
        words = [word for name, value in FIXED.items() for word in ("-p", f"{name}={value}")]
        words += [word for name, extent in space.items() for word in ("-s", f"{name}={extent}")]
        data = [self.table, "--target", "late", "--id", "id", "--out", self.out]
        return self.processes.start(EXECUTABLE, "sweep", *data, "--trials", trials, *words, *arguments, **options)

    def run(self, trials, *arguments, status=0, **options):
        process = self.start(trials, *arguments, **options)
        assert process.wait(PATIENCE) == status, process.log()
        return process.log()

    def trials(self, *states):
        """Read as optuna-dashboard reads them."""
        journal = self.out / "study.journal"
        if not journal.exists():
            return []
        storage = JournalStorage(JournalFileBackend(str(journal)))
        if not storage.get_all_studies():
            return []
        return optuna.load_study(study_name="foldboost", storage=storage).get_trials(
            deepcopy=False, states=states or None
        )

    def finished(self):
        return self.trials(TrialState.COMPLETE, TrialState.PRUNED, TrialState.FAIL)

    def workers(self):
        return {trial.user_attrs["result"]["worker"] for trial in self.trials(TrialState.COMPLETE)}

    def wait_for(self, driver, condition, what):
        def check():
            assert driver.poll() is None, driver.log()
            return condition()

        return until(check, what)

    def wait_for_more(self, driver, more=2):
        wanted = len(self.finished()) + more
        self.wait_for(driver, lambda: len(self.finished()) >= wanted, f"{wanted} finished trials")

    def check_resumes(self, *arguments):
        """A sweep that was cut short ends with what it had finished untouched, and what it had begun done."""
        kept, begun = self.finished(), self.trials()
        self.run(len(begun) + 2, *arguments)
        trials = self.trials()
        assert len(trials) == len(self.finished()) == len(begun) + 2
        assert all(trials[trial.number] == trial for trial in kept)
        assert all(trial.params.items() <= trials[trial.number].params.items() for trial in begun)
        assert not self.trials(TrialState.FAIL)
        best = max(trial.value for trial in self.trials(TrialState.COMPLETE))
        assert json.loads((self.out / "metrics.json").read_text())["mean"] == best
