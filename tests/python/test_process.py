"""Living in someone else's process: threads, fork, signals and memory."""

import ctypes
import os
import signal
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from samples import QUIET, matrix, transactions

import foldboost as fb

X, Y = matrix()
FOREVER = 10**6  # Rounds. A test that is not stopped in time never ends.


def script(body):
    """Runs in a fresh interpreter, which a hang or a crash cannot take the tests down with."""
    start = "import os, numpy as np, foldboost as fb\nx = np.random.default_rng(0).random((20_000, 10)); y = x[:, 0]\n"
    start += (
        "fit = lambda rows=None: fb.train({'num_threads': 2, 'device': 'cpu'}, fb.Dataset(x[:rows], y[:rows]), 3)\n"
    )
    done = subprocess.run(
        [sys.executable, "-c", start + textwrap.dedent(body)], capture_output=True, text=True, timeout=120, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_threads_share_a_dataset_and_get_the_same_model():
    data = fb.Dataset(X, Y)
    with ThreadPoolExecutor(3) as pool:
        models = pool.map(lambda n: fb.train({**QUIET, "num_threads": n, "subsample": 0.5}, data, 20), [1, 2, 2, 3] * 2)
    assert len({model.model_to_string() for model in models}) == 1


def test_fork_after_training_beside_openmp():
    assert "same" in script("""
        import lightgbm
        lightgbm.train({"num_threads": 2, "verbosity": -1}, lightgbm.Dataset(x, y), 2)
        before = fit().predict(x)
        if os.fork() == 0:
            print("same" if np.array_equal(fit().predict(x), before) else "different", flush=True)
            os._exit(0)
        os.wait()
    """)


def test_importing_loads_no_slow_library():
    assert script("import sys; fit(); print({'sklearn', 'pandas', 'scipy', 'pyarrow'} & set(sys.modules))") == "set()\n"


def test_memory_is_flat_over_many_fits():
    growth = script("""
        pages = lambda: int(open("/proc/self/statm").read().split()[1])
        for count in range(1100):
            fit(300).predict(x[:300])
            if count == 100:
                early = pages()
        print((pages() - early) * os.sysconf("SC_PAGESIZE"))
    """)
    assert int(growth) < 2**21


def test_running_out_of_memory_can_be_caught():
    assert "100000000 rows and 10 columns then 3" in script("""
        import resource
        model = fit()
        rows = np.lib.stride_tricks.as_strided(np.zeros(10**8 + 10, np.float32), (10**8, 10), (4, 4))
        resource.setrlimit(resource.RLIMIT_AS, (2**32, 2**32))
        try:
            model.predict(rows, pred_contrib=True)
        except MemoryError as error:
            print(error, "then", fit().num_trees())
    """)


def huge_prediction():
    model = fb.train(QUIET, fb.Dataset(X, Y), 1000)
    rows = np.tile(X, (1000, 1))
    return lambda: model.predict(rows, pred_contrib=True, num_threads=2)


@pytest.mark.parametrize(
    "prepare",
    [
        lambda: lambda: fb.train({**QUIET, "num_threads": 2}, fb.Dataset(X, Y), FOREVER),
        lambda: lambda: fb.cross_validate(transactions(), "fraud", {**QUIET, "num_iterations": FOREVER}),
        huge_prediction,
    ],
    ids=["train", "cross_validate", "shap"],
)
def test_ctrl_c_stops_the_work(prepare):
    work = prepare()
    # The timer is a Python thread, so it also shows that the work has let go of the GIL.
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        work()
    assert fb.train(QUIET, fb.Dataset(X, Y), 2).num_trees() == 2


def test_asking_for_cuda_works_or_says_why_not():
    expected = fb.train(QUIET, fb.Dataset(X, Y), 3).model_to_string()
    if "cuda:0" in fb.devices():
        assert fb.train({**QUIET, "device": "cuda"}, fb.Dataset(X, Y), 3).model_to_string() == expected
    else:
        with pytest.raises(fb.InputError, match=r"(?i)cuda|no GPU"):
            fb.train({**QUIET, "device": "cuda"}, fb.Dataset(X, Y), 3)


@pytest.mark.skipif("cuda:0" not in fb.devices(), reason="needs a GPU")
def test_a_batch_of_trials_on_a_gpu_scores_as_on_the_cpu():
    def trials(device):
        table = pd.DataFrame(X, columns=list("abcdef")).assign(y=Y)
        space = {"num_leaves": "int(2,63,log)", "feature_fraction": "float(0.3,1)", "max_bin": [15, 255]}
        params = {"objective": "binary", "num_iterations": 30, "verbosity": -1}
        options = {"trials": 12, "batch": 6, "workers": 1, "sampler": "random", "pruner": "none", "device": device}
        study = fb.sweep(table, "y", space, params=params, features="mean_a = mean(a, by=e)", **options)
        return [(trial.params, trial.value, trial.user_attrs["result"]["folds"]) for trial in study.trials]

    assert trials("cuda") == trials("cpu")


class OnAbsentGpu:
    """An array whose DLPack description says that it is on CUDA device 99."""

    dtype, shape = X.dtype, X.shape

    def __dlpack_device__(self):
        return 2, 99

    def __dlpack__(self, **_):
        capsule = X.__dlpack__()
        pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        tensor = pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
        (ctypes.c_int32 * 2).from_address(tensor + ctypes.sizeof(ctypes.c_void_p))[:] = self.__dlpack_device__()
        return capsule


def test_a_device_array_goes_to_its_own_device_and_is_never_read_on_the_host():
    model = fb.train(QUIET, fb.Dataset(X, Y), 3)
    for work in (
        lambda: fb.train({}, fb.Dataset(OnAbsentGpu(), Y, categorical_feature=[4])),
        lambda: fb.train(QUIET, fb.Dataset(OnAbsentGpu(), Y)),
        lambda: model.predict(OnAbsentGpu()),
        lambda: model.predict(OnAbsentGpu(), pred_contrib=True),
    ):
        with pytest.raises(fb.InputError, match=r"(?i)cuda|no GPU"):
            work()


def test_cupy_arrays_give_the_hosts_model():
    cupy = pytest.importorskip("cupy", reason="needs CuPy and a GPU")
    expected = fb.train(QUIET, fb.Dataset(X, Y), 3)
    model = fb.train({**QUIET, "device": "auto"}, fb.Dataset(cupy.asarray(X), cupy.asarray(Y)), 3)
    assert model.model_to_string() == expected.model_to_string()
    for flags in ({}, {"pred_contrib": True}, {"num_iteration": 2}):
        np.testing.assert_array_equal(model.predict(cupy.asarray(X), **flags), expected.predict(X, **flags))
