"""The pages and the stub that describe the package are true to it."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest
from samples import transactions

from foldboost import _native

ROOT = Path(__file__).parents[2]


def test_the_page_of_parameters_is_current():
    page = subprocess.check_output([sys.executable, ROOT / "scripts/parameter_docs.py"], text=True)
    assert (ROOT / "docs/parameters.md").read_text() == page, "run scripts/parameter_docs.py"


@pytest.mark.parametrize("page", ["python.md", "lightgbm.md"])
def test_the_examples_run(page, tmp_path, monkeypatch):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    monkeypatch.chdir(tmp_path)
    transactions().to_csv("train.csv", index=False)
    transactions(seed=1).drop(columns="fraud").to_csv("test.csv", index=False)
    assert examples
    exec("\n".join(examples), {})


def declared(body):
    nodes = [node for node in body if isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AnnAssign)]
    names = {node.target.id if isinstance(node, ast.AnnAssign) else node.name: node for node in nodes}
    return {name: node for name, node in names.items() if not name.startswith("_")}


def public(thing):
    return {name for name in vars(thing) if not name.startswith("_")}


def test_the_stub_names_what_the_module_has():
    stub = declared(ast.parse((ROOT / "host/python/foldboost/_native.pyi").read_text()).body)
    assert set(stub) == public(_native)
    for name, node in stub.items():
        if isinstance(node, ast.ClassDef):
            assert set(declared(node.body)) == public(getattr(_native, name)), name
