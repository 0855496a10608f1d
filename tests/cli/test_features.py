"""The feature language against pandas, Polars and naive loops."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

QUICK = ["-p", "num_iterations=8", "-p", "min_data_in_leaf=5", "--folds", 3]
STATISTICS = {
    "count": pd.Series.count,
    "sum": pd.Series.sum,
    "mean": pd.Series.mean,
    "std": pd.Series.std,
    "min": pd.Series.min,
    "max": pd.Series.max,
    "nunique": pd.Series.nunique,
    "mode": lambda values: values.mode().min(),
}


@pytest.fixture
def build(foldboost):
    """Runs `foldboost features` on a frame and {name: expression}, and returns the table as Polars reads it."""

    def run(frame, definitions, *options):
        frame.to_parquet("in.parquet")
        Path("f.features").write_text("".join(f"{name} = {text}\n" for name, text in definitions.items()))
        foldboost("features", "in.parquet", "--features", "f.features", "--out", "out.parquet", *options)
        return pl.read_parquet("out.parquet")

    return run


@pytest.fixture
def check(build):
    """Compares each of {expression: expected values}."""

    def run(frame, cases, *options):
        table = build(frame, {f"f{i}": text for i, text in enumerate(cases)}, *options)
        for i, (text, values) in enumerate(cases.items()):
            actual, expected = table[f"f{i}"], [None if pd.isna(value) else value for value in values]
            if any(isinstance(v, str) or (isinstance(v, int | np.int64) and v > 2**53) for v in expected):
                assert actual.to_list() == [v.item() if isinstance(v, np.generic) else v for v in expected], text
            else:
                got = actual.cast(pl.Float64).to_numpy()
                np.testing.assert_allclose(got, np.array(expected, float), rtol=1e-12, atol=1e-12, err_msg=text)

    return run


def awkward(seed, rows):
    """Missing keys, tied and unsorted times, 64-bit ids, and a group with no values."""
    rng = np.random.default_rng(seed)

    def holes(values, share=0.15):
        return pd.Series(values).mask(rng.random(rows) < share)

    card = holes(rng.integers(0, 5, rows) ** 2)
    return pd.DataFrame(
        {
            "time": rng.integers(-20, 60, rows),
            "card": card,
            "shop": holes(rng.choice(["b", "a", "é", "c"], rows)),
            "big": 2**62 + rng.integers(0, 4, rows),
            "x": holes(rng.integers(-8, 9, rows) / 3).mask(card == 4),
            "z": holes(rng.normal(0, 100, rows)),
        }
    )


def test_row_functions(check):
    frame = awkward(0, 300)
    x, z, card, time = frame.x, frame.z, frame.card, frame.time
    three = frame[["x", "z", "card"]]
    positive, small = x.astype("Float64") > 0, z.astype("Float64") <= 9
    with np.errstate(all="ignore"):
        cases = {
            "x + z * 2 - -card / (1 + 3)": x + z * 2 + card / 4,
            "z / x": z / x,
            "z % 7 + time % -7 + time // 7 + z // 3": z % 7 + time % -7 + time // 7 + z // 3,
            "big - 4611686018427387904": frame.big - 2**62,
            "big == 4611686018427387905": frame.big == 2**62 + 1,
            "x > 0 and z <= 9": positive & small,
            "x > 0 or not z <= 9": positive | ~small,
            "x >= 1 or x < -1 or x != x": (x.astype("Float64") >= 1) | (x.astype("Float64") < -1),
            "if(x > 0, z, time > 0, 1, 2)": np.select([x > 0, time > 0], [z, 1], 2),
            "if(x, 'yes')": pd.Series("yes", x.index).where(x.fillna(0) != 0),
            "floor(z) + 1000 * ceil(z)": np.floor(z) + 1000 * np.ceil(z),
            "round(time / 2)": (time / 2).round(),
            "round(z, 1) + round(z, digits=-1)": z.round(1) + z.round(-1),
            "abs(z) + clip(x, -1, 2)": z.abs() + x.clip(-1, 2),
            "log1p(x)": np.log1p(x),
            "log1p(z * 1e-14) * 1e14": np.log1p(z * 1e-14) * 1e14,
            "log(x)": np.log(x),
            "sqrt(z)": np.sqrt(z),
            "missing(x) + 2 * missing(shop)": x.isna() + 2 * frame.shop.isna(),
            "coalesce(x, z, 7)": x.fillna(z).fillna(7),
            "coalesce(shop, 'none')": frame.shop.fillna("none"),
            "shop < 'bb'": frame.shop.astype("string") < "bb",
            "bucket(x, [-1, 0, 2])": pd.cut(x, [-np.inf, -1, 0, 2, np.inf], right=False, labels=False),
            "map(card, {0: 'nil', 1: 'one'}, default='many')": card.map(
                {0: "nil", 1: "one", 4: "many", 9: "many", 16: "many"}
            ),
            "row_missing(x, z, card)": three.isna().sum(axis=1),
            **{f"row_{s}(cols('[xz]'), card)": getattr(three, s)(axis=1) for s in ("sum", "mean", "min", "max", "std")},
        }
    check(frame, cases)


def test_calendar(check):
    seconds = np.concatenate([np.random.default_rng(0).integers(-5e9, 9e9, 3000), np.arange(10_900, 11_400) * 86400])
    dates = pd.to_datetime(pd.Series(seconds), unit="s").dt
    parts = ["year", "quarter", "month", "day", "day_of_year", "weekday", "hour", "minute", "second"]
    cases = {f"{part}(t)": getattr(dates, part.replace("weekday", "day_of_week")) for part in parts}
    check(pd.DataFrame({"t": seconds}), {**cases, "week(t + 0.5)": dates.isocalendar().week})


def test_text_functions(check):
    device = pd.Series(["SM-G950 Build/7", "chrome 63.0", None, "Moto", "1920x1080", "a  b"], dtype="string")
    issued = ["2016/10/1", "Apr-90", None, "1-Dec", "2016/2/30", "soon"]
    seconds = [pd.Timestamp(day).timestamp() for day in ("2016-10-01", "1990-04-01", "2001-12-01")]
    cases = {
        "split(device, ' ', 0)": device.str.split(" ").str[0],
        "split(device, ' ', 2)": device.str.split(" ").str[2],
        "split(device, ' ', -1)": device.str.split(" ").str[-1],
        "lower(device)": device.str.lower(),
        r"extract(device, '(\d+)\.?\d*$')": device.str.extract(r"(\d+)\.?\d*$")[0],
        "contains(device, '.')": device.str.contains(".", regex=False),
        "number(split(device, 'x', 1))": [None, None, None, None, 1080, None],
        "map(device, 'Moto', 1, 'a  b', 2.5)": device.map({"Moto": 1, "a  b": 2.5}),
        "map(device, {'Moto': 'M'}, 'other')": ["other", "other", None, "M", "other", "other"],
        "year(if(contains(issued, '/'), issued))": [2016, None, None, None, None, None],
        "date(issued, '%Y/%m/%d', '%b-%y', '%y-%b')": [seconds[0], seconds[1], None, seconds[2], None, None],
    }
    check(pd.DataFrame({"device": device, "issued": issued}), cases)


@pytest.mark.parametrize(("seed", "rows"), [(1, 60), (2, 5000)])
def test_aggregates(check, seed, rows):
    frame = awkward(seed, rows)
    cases = {}
    for by, keys in {"card": ["card"], "key(big, shop, x)": ["big", "shop", "x"], "0": np.zeros(rows)}.items():
        groups = frame.groupby(keys, dropna=False)
        cases[f"count(by={by})"] = groups.time.transform("size")
        cases[f"frequency(by={by})"] = groups.time.transform("size") / rows
        for name, statistic in STATISTICS.items():
            for column in ["x", "z"] + ["shop", "big"] * (name in ("count", "min", "max", "nunique", "mode")):
                oracle = statistic if name == "mode" else name
                if (name, column) in (("min", "shop"), ("max", "shop")):
                    oracle = lambda values, statistic=statistic: statistic(values.dropna())  # noqa: E731
                cases[f"{name}({column}, by={by})"] = groups[column].transform(oracle)
    by_card = frame.groupby("card", dropna=False).z
    cases["mean(z, by=card, smooth=9)"] = (by_card.transform("sum") + 9 * frame.z.mean()) / (
        by_card.transform("count") + 9
    )
    pairs = frame.groupby(["card", "shop"], dropna=False).time.transform("size")
    cases["frequency(shop, by=card)"] = pairs / by_card.transform("size")
    cases["count(by=key(z, z * 3, big))"] = frame.groupby(["z", "big"], dropna=False).time.transform("size")
    check(frame, cases)


def test_large_values_with_a_small_spread(check):
    frame = awkward(3, 400).assign(small=lambda f: f.time / 8, large=lambda f: 1e14 + f.time / 8, tenth=0.1)
    frame["spike"] = frame.small.mask(frame.time == 0, 1e300).mask(frame.time == 1, np.inf)
    recent = [frame.small[frame.time.between(t - 5, t - 1)] for t in frame.time]
    cases = {
        "std(large, by=big)": frame.groupby("big").small.transform("std"),
        "std(large, scope=past, window=5)": [values.std() for values in recent],
        "(mean(tenth, by=big) == 0.1) + (std(tenth, by=big) == 0)": [2] * len(frame),
        "if(time > 6, sum(spike, scope=past, window=5))": pd.Series([v.sum() for v in recent]).where(frame.time > 6),
    }
    check(frame, cases, "--time", "time")


@pytest.mark.parametrize("scale", [1, 0.25, 2**56])
def test_windows_and_lags(check, scale):
    frame = awkward(4, 150).assign(tick=lambda f: f.time, month=lambda f: f.time // 10)
    ordered = frame.sort_values("tick", kind="stable").fillna({"card": -1})

    def seen(by, width=np.inf, delay=0):
        for row in frame.fillna({"card": -1}).itertuples():
            rows = ordered[ordered.card == row.card] if by else ordered
            yield rows[(rows.tick < row.tick - delay) & (rows.tick >= row.tick - delay - width)]

    def last(rows, column, steps=1):
        return rows[column].iloc[-steps] if len(rows) >= steps else None

    cases = {}
    for options, sets in {
        "by=card": list(seen(True)),
        f"window={45 * scale}": list(seen(False, 45)),
        f"by=card, window={9 * scale}, delay={3 * scale}": list(seen(True, 9, 3)),
    }.items():
        cases[f"count(scope=past, {options})"] = [len(rows) for rows in sets]
        for name, statistic in STATISTICS.items():
            cases[f"{name}(x, scope=past, {options})"] = [statistic(rows.x) for rows in sets]
        cases[f"mode(shop, scope=past, {options})"] = [STATISTICS["mode"](rows.shop) for rows in sets]
        cases[f"lag(big, {options})"] = [last(rows, "big") for rows in sets]
        cases[f"lag(shop, rows=3, {options})"] = [last(rows, "shop", 3) for rows in sets]
    earlier = [last(rows[rows.month == month - 2], "z") for rows, month in zip(seen(True), frame.month, strict=True)]
    cases["lag(z, by=card, period=month, back=2)"] = cases[f"lag(z, by=card, period={10 * scale}, back=2)"] = earlier
    check(frame.assign(time=frame.time * scale), cases, "--time", "time")


def test_target_means_of_random_labels_tell_nothing(foldboost, build):
    rng = np.random.default_rng(5)
    frame = pd.DataFrame({"card": rng.integers(0, 1500, 6000), "y": rng.integers(0, 2, 6000)})
    table = build(frame, {"risk": "mean(y, by=card, smooth=2)"}, "--target", "y")
    assert roc_auc_score(frame.y, frame.groupby("card").y.transform("mean")) > 0.75
    assert roc_auc_score(frame.y, table["risk"]) == pytest.approx(0.5, abs=0.03)
    foldboost("cv", "in.parquet", "--target", "y", "--features", "f.features", "--out", "run", *QUICK)
    assert roc_auc_score(frame.y, pd.read_csv("run/oof.csv").prediction) == pytest.approx(0.5, abs=0.03)


def test_target_aggregates_follow_the_split(build, payments):
    definitions = {"others": "count(fraud, by=card)", "latest": "max(time + 0 * fraud)"}
    grouped = build(payments, definitions, "--target", "fraud", "--split", "group", "--group", "card")
    assert (grouped["others"] == 0).all()
    timed = build(payments, definitions, "--target", "fraud", "--time", "time").drop_nulls("latest")
    assert len(timed) > len(payments) / 2
    assert (timed["latest"] < timed["time"]).all()


@pytest.mark.parametrize("gap", [0, 30, 130])
def test_inner_time_blocks_keep_the_gap(build, gap):
    time = np.random.default_rng(7).permutation(1000)
    frame = pd.DataFrame({"time": time, "y": time % 2})
    definitions = {"seen": "count(y)", "latest": "max(time + 0 * y)", "commonest": "mode(y * 0 - time)"}
    table = build(frame, definitions, "--target", "y", "--time", "time", "--gap", gap)
    seen = np.maximum(time // 100 * 100 - gap, 0)
    np.testing.assert_array_equal(table["seen"], seen)
    np.testing.assert_array_equal(table["latest"].fill_null(-1), seen - 1)
    np.testing.assert_array_equal(table["commonest"].fill_null(1), 1 - seen)


@pytest.mark.parametrize(
    "options", [["--id", "id"], ["--split", "stratified"], ["--split", "group", "--group", "_week"]]
)
def test_a_fold_predicts_its_own_validation_rows(foldboost, payments, options):
    payments.to_csv("train.csv", index=False)
    Path("f.features").write_text(
        """_week = time // 7
        pair = key(shop, card % 4)
        z = (amount - mean(amount, by=card)) / std(amount, by=card)
        common = frequency(by=pair, scope=all)
        risk = mean(fraud, by=shop, smooth=20)
        recent = sum(amount, by=card, scope=past, window=30)
        known = mean(fraud, by=shop, scope=past, delay=5)
        gap = time - lag(time, by=card)"""
    )
    roles = ["--target", "fraud", "--time", "time", "--drop", "amount,shop"]
    foldboost("cv", "train.csv", *roles, "--features", "f.features", "--out", "run", *QUICK, *options)
    oof = pd.read_csv("run/oof.csv")
    for fold in sorted(oof.fold.dropna().unique())[-2:]:
        payments[oof.fold == fold].drop(columns="fraud").to_csv("valid.csv", index=False)
        foldboost("predict", "run/model.fbm", "valid.csv", "--fold", int(fold), "--out", "again.csv")
        np.testing.assert_array_equal(pd.read_csv("again.csv").iloc[:, -1], oof.prediction[oof.fold == fold])


def test_the_manuals_examples_run(foldboost):
    rng = np.random.default_rng(6)
    rows = 600
    numbers = "TransactionAmt dist1 addr1 id_02 V127 V136 V307 V309 V314 V320 age renta ncodpers ind_cco ind_ahor"
    numbered = [f"{stem}{i}" for stem, last in (("C", 14), ("D", 15), ("card", 3)) for i in range(1, last + 1)]
    words = {
        **{f"M{i}": ["T", "F", None] for i in range(1, 10)},
        "P_emaildomain": ["gmail.com", "anon.net"],
        "ProductCD": ["W", "C"],
        "DeviceInfo": ["SM-G950 Build/7", "Moto G", None],
        "id_33": ["1920x1080", "800x600"],
        "fecha_dato": ["2015-12-28", "2016-01-28"],
        "earlies_credit_mon": ["Apr-90", "1-Dec"],
        "work_year": ["< 1 year", "3 years", "10+ years"],
        "class": ["A", "B"],
    }
    frame = pd.DataFrame(
        {name: rng.integers(0, 4, rows) for name in numbers.split() + numbered}
        | {name: rng.choice(np.array(values, object), rows) for name, values in words.items()}
        | {"TransactionDT": rng.integers(0, 150 * 86400, rows), "isFraud": rng.integers(0, 2, rows)}
    )
    frame.to_csv("train.csv", index=False)
    examples = re.findall(r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/features.md").read_text(), re.S)
    assert len(examples) >= 3
    for example in examples:
        Path("f.features").write_text(example)
        roles = ["--target", "isFraud", "--time", "TransactionDT"]
        foldboost("cv", "train.csv", *roles, "--features", "f.features", "--out", "run", *QUICK)
        outputs = set(re.findall(r"^([a-z]\w*) =", example, re.M))
        assert outputs
        assert outputs <= set(pd.read_csv("run/importance.csv").feature)
