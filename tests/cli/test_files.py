"""Files that other programs wrote, and ours as other programs read them."""

import datetime
import decimal
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

DAY = datetime.date(1970, 1, 3)
LONG = "longer than twelve bytes"
# What is written, and the values that must be read. The tests slice off the first row, to give the arrays an offset.
TYPES = {
    "bool": (pa.array([False, True, None, False]), [1, None, 0]),
    "int8": (pa.array([0, -128, None, 127], pa.int8()), [-128, None, 127]),
    "uint32": (pa.array([0, 2**32 - 1, None, 1], pa.uint32()), [2**32 - 1, None, 1]),
    "int64": (pa.array([0, 2**62 + 1, None, 1]), [2**62 + 1, None, 1]),
    "uint64": (pa.array([0, 1, None, 2**64 - 1], pa.uint64()), ["1", None, str(2**64 - 1)]),
    "half": (pa.array(np.array([0, -1.5, np.nan, 2**-24], np.float16)), [-1.5, None, 2**-24]),
    "double": (pa.array([0, 0.1, None, np.inf]), [0.1, None, np.inf]),
    "decimal": (pa.array([0, decimal.Decimal("-19.99"), None, 3], pa.decimal128(20, 2)), [-19.99, None, 3]),
    "date": (pa.array([DAY, DAY, None, DAY]), [172800, None, 172800]),
    "timestamp": (pa.array([0, 1_500_000_000, None, -(10**9)], pa.timestamp("ns", "UTC")), [1.5, None, -1]),
    "string": (pa.array(["x", "007", None, "é"]), ["007", None, "é"]),
    "large": (pa.array(["x", "b", None, "a"], pa.large_string()), ["b", None, "a"]),
    "view": (pa.array(["x", LONG, None, "a"], pa.string_view()), [LONG, None, "a"]),
    "words": (pa.array(["x", "b", None, "a"]).dictionary_encode(), ["b", None, "a"]),
    "codes": (pa.array([0, 300, None, 5]).dictionary_encode(), [300, None, 5]),
    "null": (pa.nulls(4), [None, None, None]),
}


@pytest.fixture
def convert(foldboost):
    """Reads a file and writes it again, with one feature added."""

    def run(source, out, *options, status=0):
        Path("one.features").write_text("rows = count(scope=all)\n")
        return foldboost("features", source, "--features", "one.features", "--out", out, *options, status=status)

    return run


@pytest.mark.parametrize("form", ["parquet", "file", "stream"])
def test_every_arrow_type_keeps_its_values(convert, form):
    table = pa.table({name: array for name, (array, _) in TYPES.items()}).slice(1)
    if form == "parquet":
        pq.write_table(table, "typed", row_group_size=2)
    else:
        with getattr(pa.ipc, f"new_{form}")("typed", table.schema) as writer:
            writer.write_table(table, max_chunksize=2)
    convert("typed", "out.parquet")
    assert pq.read_table("out.parquet", columns=list(TYPES)).to_pydict() == {n: v for n, (_, v) in TYPES.items()}


def test_a_nested_column_is_refused_by_name(convert):
    pq.write_table(pa.table({"x": [1], "basket": [[1, 2]]}), "nested.parquet")
    assert "'basket'" in convert("nested.parquet", "out.csv", status=2).stderr


def test_a_zipped_european_export_equals_the_frame(convert, payments):
    payments["shop"] = payments.shop.replace("food", "café")
    payments.to_csv("export.zip", sep=";", decimal=",", encoding="utf-16")
    convert("export.zip", "out.csv.gz", "--encoding", "utf-16")
    read = pd.read_csv("out.csv.gz").drop(columns="rows")
    pd.testing.assert_frame_equal(read, payments, check_exact=True)

    with zipfile.ZipFile("export.zip", "a") as archive:
        archive.writestr("other.csv", "a\n1\n")
    assert "2 files" in convert("export.zip", "out.csv", status=2).stderr


@pytest.mark.parametrize(("ending", "tool"), [("bz2", "bzip2"), ("xz", "xz")])
def test_other_compression_is_refused_by_name(convert, payments, ending, tool):
    payments.to_csv(f"rows.csv.{ending}")
    assert f"compressed with {tool}" in convert(f"rows.csv.{ending}", "out.csv", status=2).stderr


@pytest.mark.parametrize(
    ("left", "right", "matches"),
    [
        (["007", "7", "1.0"], ["7", "007", "1"], [1, 0, 2]),
        (["007", "008"], ["8", "7"], [1, 0]),
        (["7", "8"], ["007", "7", "008"], [1, 2]),
    ],
)
def test_leading_zeros_in_keys(convert, left, right, matches):
    pd.DataFrame({"key": left, "x": 1}).to_csv("left.csv", index=False)
    pd.DataFrame({"key": right, "place": range(len(right))}).to_csv("right.csv", index=False)
    convert("left.csv", "out.csv", "--join", "right.csv", "--on", "key")
    assert pd.read_csv("out.csv").place.tolist() == matches


def test_any_padding_leaves_numbers_and_names_as_they_are(convert):
    Path("padded.csv").write_text('"a", "b",c\u00a0\n1\u00a0, "2", "x"\n\u3000 3, "4",\u00a0x\n\u00a0, "",y\n')
    convert("padded.csv", "out.parquet")
    read = pq.read_table("out.parquet").drop_columns("rows").to_pydict()
    assert read == {"a": [1, 3, None], "b": [2, 4, None], "c": ["x", "x", "y"]}


@pytest.mark.parametrize(
    ("form", "order"),
    [
        ("%d-%m-%y", None),
        ("%m/%d/%y", None),
        ("%y-%m-%d", "ymd"),
        ("%y/%b/%d", "ymd"),
        ("%a, %d %b %Y %H:%M:%S GMT", None),
        ("%A, %B %d, %Y", None),
        ("%Y年%m月%d日", None),
        ("%Y%m%dT%H%M%SZ", None),
    ],
)
def test_times_are_read_right_or_asked_about(convert, form, order):
    moments = pd.date_range("2022-11-01", periods=200, freq="25h1min1s" if "%H" in form else "D")
    pd.DataFrame({"t": moments.strftime(form), "x": 1}).to_csv("dated.csv", index=False)
    if order:
        assert f"--date-order {order}" in convert("dated.csv", "out.csv", "--time", "t", status=2).stderr
    convert("dated.csv", "out.csv", "--time", "t", *(["--date-order", order] if order else []))
    assert list(pd.read_csv("out.csv").t) == [moment.timestamp() for moment in moments]
