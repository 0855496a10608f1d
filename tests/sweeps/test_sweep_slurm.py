"""`foldboost sweep --slurm` on a one-node Slurm that the test starts in a temporary folder, on loopback."""

import getpass
import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import psutil
import pytest
from parts import ENDLESS, LOOPBACK, PATIENCE, Processes, free_port, is_alive, listening, until

PATH = os.environ["PATH"] + ":/usr/sbin"
JOB = ["--slurm", "--cores", 1, "--memory", "1GB", "--listen", LOOPBACK]
SETTINGS = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
MessageTimeout=60
NodeName=node NodeHostname=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=4000
PartitionName=main Nodes=node Default=YES State=UP
"""


def on_loopback():
    """Words to put before a daemon's command. Slurm listens on its host name's address, so that must be loopback."""
    rename = ["unshare", "--uts", "sh", "-c", 'hostname localhost && exec "$@"', "-"]
    if subprocess.run([*rename, "true"], capture_output=True, check=False).returncode == 0:
        return rename
    if socket.gethostbyname(socket.gethostname()) != LOOPBACK:
        pytest.skip("Slurm cannot be made to listen on loopback only")
    return []


def output(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, check=False).stdout


def jobs():
    return output("squeue", "--noheader", "--format=%i").split()


def job_processes(folder):
    """Slurm detaches them from its daemon, so they are known by the settings file of this test in their environment."""
    mine = str(folder / "slurm.conf")
    found = [
        each for each in psutil.process_iter(["environ"]) if (each.info["environ"] or {}).get("SLURM_CONF") == mine
    ]
    return [each for each in found if "SLURM_JOB_ID" in each.info["environ"] and is_alive(each)]


def start_daemons(processes, folder):
    prefix = on_loopback()
    (folder / "munge.key").write_bytes(secrets.token_bytes(128))
    (folder / "munge.key").chmod(0o600)
    files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed", "log")]
    daemons = [processes.start("munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *files)]
    until(lambda: (folder / "munge.socket").exists() or not is_alive(daemons[0]), "munged")
    daemons += [processes.start(*prefix, "slurmctld", "-D"), processes.start(*prefix, "slurmd", "-D", "-N", "node")]

    def is_up():
        for daemon in daemons:
            if not is_alive(daemon):
                pytest.skip(f"Slurm cannot run here: {daemon.log()}")
        return output("sinfo", "--noheader", "--format=%T").strip() == "idle"

    until(is_up, "the node")
    assert listening(daemons) == {LOOPBACK}


@pytest.fixture
def slurm(monkeypatch):
    for program in ("munged", "slurmctld", "slurmd", "sbatch"):
        if shutil.which(program, path=PATH) is None:
            pytest.skip(f"{program} is not installed")
    with tempfile.TemporaryDirectory() as name, Processes(folder := Path(name)) as processes:  # Short, for sockets.
        for part in ("state", "spool"):
            (folder / part).mkdir()
        ports = [free_port(), free_port()]
        (folder / "slurm.conf").write_text(SETTINGS.format(folder=folder, user=getpass.getuser(), ports=ports))
        monkeypatch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        monkeypatch.setenv("PATH", PATH)
        start_daemons(processes, folder)
        try:
            yield folder
        finally:
            output("scancel", "--signal=KILL", "--partition=main")
            until(lambda: not jobs(), "the jobs to end")


def test_jobs_use_tls_are_replaced_and_end_with_the_sweep(slurm, sweeper, check_scores):
    refusal = sweeper.run(1, *JOB, "--queue", "absent", status=2)
    assert "Invalid partition" in refusal
    assert "Traceback" not in refusal

    driver = sweeper.start(ENDLESS, *JOB, "--pruner", "none", "--sbatch=--comment=mine")
    (first,) = sweeper.wait_for(driver, sweeper.workers, "a job to finish a trial")
    assert first.startswith(f"tls://{LOOPBACK}:")
    assert listening([driver, *job_processes(slurm)]) == {LOOPBACK}
    assert output("squeue", "--noheader", "--format=%k").strip() == "mine"
    keys = list((sweeper.out / "slurm").glob(".dask-jobqueue.*"))
    assert keys
    assert all(key.stat().st_mode & 0o077 == 0 for key in keys)

    output("scancel", *jobs())  # As pre-emption does.
    sweeper.wait_for(driver, lambda: len(sweeper.workers()) == 2, "another job to finish a trial")
    driver.send_signal(signal.SIGKILL)
    until(lambda: not jobs(), "the job to end without its driver")

    driver = sweeper.start(ENDLESS, *JOB, "--workers", 3)  # The node has room for two.
    sweeper.wait_for(driver, lambda: len(jobs()) == 3, "three jobs")
    driver.send_signal(signal.SIGINT)
    assert driver.wait(PATIENCE) == 128 + signal.SIGINT
    until(lambda: not jobs(), "the jobs to be cancelled")

    sweeper.check_resumes(*JOB)
    check_scores(sweeper.trials())
    until(lambda: not jobs() and not job_processes(slurm), "the jobs to end")
    assert not list((sweeper.out / "slurm").glob(".dask-jobqueue.*"))
