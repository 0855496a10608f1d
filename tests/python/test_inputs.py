"""Every kind of array and frame gives the model that the same numbers give."""

import datetime as dt
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from samples import QUIET, frame, matrix
from scipy import sparse

import foldboost as fb

PARAMS = {**QUIET, "min_data_per_group": 10}


def fitted(data, y, **arguments):
    return fb.train(PARAMS, fb.Dataset(data, y, **arguments), 5)


class OnlyDlpack:
    def __init__(self, array):
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = array.__dlpack_device__


def unaligned(x):
    return np.frombuffer(b"-" + x.tobytes(), offset=1).reshape(x.shape)


FORMS = {
    "fortran": np.asfortranarray,
    "strided": lambda x: np.repeat(np.repeat(x, 2, axis=0), 3, axis=1)[::2, ::3],
    "backwards": lambda x: x[::-1, ::-1].copy()[::-1, ::-1],
    "unaligned": unaligned,
    "lists": np.ndarray.tolist,
    "masked": lambda x: np.ma.masked_equal(np.nan_to_num(x, nan=-5), -5),
    "dlpack": OnlyDlpack,
    "csr": sparse.csr_matrix,
    "coo": sparse.coo_array,
    "pandas": pd.DataFrame,
    "nullable": lambda x: pd.DataFrame(x).astype("Int8"),
    "nullable floats": lambda x: pd.DataFrame(x).astype("Float32"),
    "pandas on arrow": lambda x: pd.DataFrame(x).astype("uint16[pyarrow]"),
    "pandas objects": lambda x: pd.DataFrame(x).astype(object),
    "pandas sparse": lambda x: pd.DataFrame(x).astype(pd.SparseDtype(float, 0)),
    "polars": pl.DataFrame,
    "arrow": lambda x: pa.table(pd.DataFrame(x)),
    **{dtype: lambda x, dtype=dtype: x.astype(dtype) for dtype in ("float32", "float16", ">f8", "object")},
}


@pytest.mark.parametrize("form", FORMS)
def test_any_form_of_the_same_numbers(form):
    x, y = matrix(rows=1200)
    expected = fitted(x, y).predict(x)
    model = fitted(FORMS[form](x), y)
    np.testing.assert_array_equal(model.predict(FORMS[form](x)), expected)
    np.testing.assert_array_equal(model.predict(FORMS[form](x[:1])), expected[:1])


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"])
def test_no_integer_is_mistaken_for_missing(dtype):
    ends = [False, True] if dtype == "bool" else [np.iinfo(dtype).min, np.iinfo(dtype).max]
    x = np.array(ends * 50, dtype)[:, None]
    numbers = np.vstack([x.astype(float), np.full((50, 1), np.nan)])
    model = fitted(numbers, [0, 1] * 50 + [5] * 50)
    for data in (x, sparse.csr_matrix(x), pd.DataFrame(np.tile(x, (11, 1))).convert_dtypes()):
        np.testing.assert_array_equal(model.predict(data)[:2], model.predict(numbers[:2]))


def test_arrays_and_frames_are_not_copied():
    x = np.random.default_rng(0).random((50_000, 20), np.float32)
    for data in (x, np.asfortranarray(x), pd.DataFrame(x)):
        tracemalloc.start()
        fitted(data, x[:, 0]).predict(data)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < x.nbytes / 4


def test_only_a_sparse_matrixs_large_values_take_more_than_a_byte():
    rng = np.random.default_rng(0)
    flags = sparse.random(20_000, 500, 0.01, random_state=0, data_rvs=np.ones)
    others = rng.choice([0, 0, -128, 0.5, 300, np.nan, np.inf], (20_000, 2))
    x = sparse.hstack([flags, sparse.csr_matrix((20_000, 500)), others, np.full((20_000, 1), -128.0)], format="csr")
    dense = x.toarray()
    y = dense[:, :9].sum(axis=1) + np.tanh(np.nan_to_num(others[:, 0], nan=0.2))
    tracemalloc.start()
    model = fitted(x, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < dense.nbytes / 8
    assert model.model_to_string() == fitted(dense, y).model_to_string()
    np.testing.assert_array_equal(model.predict(x), model.predict(dense))
    np.testing.assert_array_equal(*(model.predict(each[:2000], pred_contrib=True) for each in (x, dense)))


def overwrite(data):
    if isinstance(data, pd.DataFrame):
        data.iloc[:, 0] = 0.0
    elif isinstance(data, pl.DataFrame):
        data.replace_column(0, data.to_series() * 0)
    else:
        (data.data if sparse.issparse(data) else data)[:] = 0


@pytest.mark.parametrize("form", [np.copy, np.asfortranarray, pd.DataFrame, pl.DataFrame, sparse.csr_matrix])
def test_the_data_may_be_reused_once_its_dataset_is_constructed(form):
    (x, y), (valid_x, valid_y) = matrix(rows=9000), matrix(rows=300, seed=1)
    expected = fb.train(PARAMS, fb.Dataset(x, y), 3, [fb.Dataset(valid_x, valid_y)])
    buffers = [form(each.copy()) for each in (x, valid_x, x)]
    training = fb.Dataset(buffers[0], y)
    everything = training.subset(np.arange(len(y)))
    valid = fb.Dataset(buffers[1], valid_y, reference=training).construct()
    booster = fb.Booster(PARAMS, fb.Dataset(buffers[2], y))
    for buffer in buffers:
        overwrite(buffer)
    for each in (training, everything):
        assert fb.train(PARAMS, each, 3, [valid]).best_score == expected.best_score
    for _ in range(3):
        booster.update()
    np.testing.assert_array_equal(booster.predict(x), expected.predict(x))


@pytest.mark.parametrize("form", [*FORMS.values(), memoryview], ids=[*FORMS, "memoryview"])
def test_any_form_can_be_constructed(form):
    x, y = matrix(rows=300)
    model = fb.train(PARAMS, fb.Dataset(form(x), y).construct(), 5)
    np.testing.assert_array_equal(model.predict(x), fitted(x, y).predict(x))


def test_a_booster_that_is_still_training_goes_over_to_the_copy():
    def trained(after_construct):
        x, y = matrix(rows=700)
        training = fb.Dataset(x, y)
        booster = fb.train(PARAMS, training, 2, keep_training_booster=True)
        training.construct()
        after_construct(x)
        booster.update()
        return booster.model_to_string()

    assert trained(overwrite) == trained(len)


@pytest.mark.parametrize("order", "CF")
def test_data_that_changes_after_training_is_never_trained_on(order):
    x, y = matrix(rows=700)
    x = np.array(x, order=order)
    training = fb.Dataset(x, y)
    first = fb.train(PARAMS, training, 3)
    fb.cv(PARAMS, training, 1)
    fb.train(PARAMS, training, 1)
    x[-1, 3] += 1
    assert fb.train(PARAMS, training, 3).model_to_string() == first.model_to_string()  # From the same bins.
    for use in (
        lambda: fb.train(PARAMS, training, 1, init_model=first),
        lambda: fb.train({**PARAMS, "max_bin": 15}, training, 1),
        lambda: fb.cv(PARAMS, training, 1),
        training.construct,
    ):
        with pytest.raises(fb.InputError, match="has changed"):
            use()


def test_short_and_long_frames_are_read_alike():
    table, y = frame(9000)
    table = table.assign(flag=y > table["amount"] % 2, small=table["amount"].astype("float32"), id=2**60 + table.index)
    numbers = table.select_dtypes(exclude="category")
    for data in (table, numbers, pl.from_pandas(numbers.drop(columns="flag"))):
        model = fitted(data, y)
        np.testing.assert_array_equal(model.predict(data[:7]), model.predict(data)[:7])
    run = fb.fit(table.assign(y=y), "y", {**PARAMS, "num_iterations": 5}, id="id", test=table[:7])
    np.testing.assert_array_equal(run.test, run.model.predict(table)[:7])
    np.testing.assert_array_equal(run.test_table["id"], table["id"][:7])


def test_text_is_categorical_in_every_library():
    table, y = frame()
    table = table[["amount", "shop"]]
    polars = pl.from_pandas(table)
    forms = [table, table.astype({"shop": object}), table.astype({"shop": "string"}), pa.table(table), polars]
    forms += [polars.cast({"shop": pl.String}), polars.cast({"shop": pl.Enum(table["shop"].cat.categories[::-1])})]
    expected = fitted(table, y).predict(table)
    assert fitted(table, y).feature_importance()[1] > 0
    for model in (fitted(form, y) for form in forms):
        for form in forms:
            np.testing.assert_array_equal(model.predict(form), expected)


def test_dates_are_seconds_in_every_library():
    days = [dt.date(2020, 1, 1) + dt.timedelta(i) if i % 9 else None for i in range(200)]
    seconds = np.array([[np.nan if day is None else (day - dt.date(1970, 1, 1)).days * 86400] for day in days])
    model = fitted(seconds, np.arange(200))
    times = pd.DataFrame({"day": pd.to_datetime(days)})
    zoned = times["day"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo").to_frame()
    objects = pd.DataFrame({"day": days})
    for data in (times, zoned, objects, objects.astype("date32[pyarrow]"), pl.DataFrame({"day": days})):
        np.testing.assert_array_equal(model.predict(data), model.predict(seconds))


def test_an_unseen_category_is_missing():
    table, y = frame()
    model = fitted(table, y)
    unseen = model.predict(table.assign(shop="never seen", zone=555))
    np.testing.assert_array_equal(unseen, model.predict(table.assign(shop=None, zone=np.nan)))
    assert not np.array_equal(unseen, model.predict(table))
    np.testing.assert_array_equal(model.predict(table.astype({"zone": int})), model.predict(table))


def test_columns_are_matched_by_any_name():
    table, y = frame()
    table.columns = ["mean(amt,uid)", "amt<5", "a b", "a_b", "商店", ""]
    trained = fitted(table, y)
    for model in (trained, fb.Booster(model_str=trained.model_to_string())):
        assert model.feature_name() == list(table.columns)
        shuffled = table[table.columns[::-1]].assign(spare=[[1]] * len(table))
        np.testing.assert_allclose(model.predict(shuffled), trained.predict(table), atol=1e-12)
        with pytest.raises(fb.InputError, match="no column 'amt<5'; did you mean 'amt<6'"):
            model.predict(table.rename(columns={"amt<5": "amt<6"}))


def test_a_validation_set_is_read_by_the_training_sets_names_and_categories():
    (table, y), (valid, valid_y) = frame(), frame(300, seed=1)
    shuffled = valid[valid.columns[::-1]].astype({"shop": object})
    model = fb.train(PARAMS, fb.Dataset(table, y), 5, [fb.Dataset(shuffled, valid_y)])
    assert model.best_score["valid_0"]["l2"] == pytest.approx(np.mean((model.predict(valid) - valid_y) ** 2))


@pytest.mark.parametrize("categories", [31, 32, 33, 97, 255, 256, 257, 20_000, 70_000])
def test_any_number_of_categories(categories):
    codes = np.repeat(np.arange(categories), max(3, 4000 // categories))
    codes = np.append(codes, np.full(3000, categories - 1))
    y = codes == categories - 1
    model = fb.train({**PARAMS, "learning_rate": 0.5}, fb.Dataset(codes[:, None], y, categorical_feature=[0]), 10)
    for each in (model, fb.Booster(model_str=model.model_to_string())):
        np.testing.assert_allclose(each.predict(codes[:, None]), y, atol=0.1)


def test_many_bins_tell_many_values_apart():
    x = np.repeat(np.arange(500.0), 5)[:, None]
    params = {**PARAMS, "max_bin": 511, "num_leaves": 500, "min_data_in_leaf": 1, "learning_rate": 1}
    np.testing.assert_allclose(fb.train(params, fb.Dataset(x, x[:, 0]), 2).predict(x), x[:, 0], atol=0.01)


def test_categories_that_lightgbm_cannot_hold_are_not_saved_wrongly():
    x = np.tile([0.5, 1.5], 100)[:, None]
    with pytest.raises(fb.InputError, match="categories of 'Column_0'"):
        fitted(x, x[:, 0], categorical_feature=[0]).model_to_string()


X, Y = matrix(rows=100)


@pytest.mark.parametrize(
    ("data", "label", "arguments", "message"),
    [
        (X, np.where(np.arange(100) == 6, np.nan, Y), {}, "label in row 7 .* missing"),
        (X, Y, {"weight": np.where(np.arange(100) == 8, -1, 1)}, "weight in row 9"),
        (X, Y[1:], {}, "100 rows and 99 labels"),
        (X, None, {}, "needs a label"),
        (X, ["a"] * 100, {}, "label must be numbers"),
        (X, X, {}, "one number for each row"),
        (X, Y, {"group": [100]}, "ranking"),
        (X, Y, {"categorical_feature": ["Colum_1"]}, "did you mean 'Column_1'"),
        (X, Y, {"categorical_feature": [6]}, "no column"),
        (X, Y, {"feature_name": ["a"] * 6}, "different name"),
        (X[:0], Y[:0], {}, "no rows"),
        (X[:, :0], Y, {}, "no columns"),
        (X[:, 0], Y, {}, "rows and columns"),
        (X.astype(complex), Y, {}, "complex"),
        (X.astype(str), Y, {}, "give numbers"),
        ("train.csv", Y, {}, "file's name"),
        (pd.DataFrame(X, columns=list("abcdea")), Y, {}, "more than one column named 'a'"),
        (pd.DataFrame({"a": [1, "x"] * 50}), Y, {}, "column 'a' holds values of type int, str"),
        (pd.DataFrame({"a": [[1]] * 100}), Y, {}, "column 'a'"),
        (pl.DataFrame({"a": [[1]] * 100}), Y, {}, "'a'"),
    ],
)
def test_bad_data_is_an_error_that_names_the_cause(data, label, arguments, message):
    with pytest.raises(fb.InputError, match=message):
        fitted(data, label, **arguments)


def test_rows_that_do_not_suit_the_model_are_an_error():
    table, y = frame(200)
    model = fitted(table, y)
    for data, message in [
        (X[:, :5], "takes 6 columns, but the data has 5"),
        (table.assign(amount="much"), "'amount' holds text"),
        (table.assign(shop=1), "'shop' holds numbers"),
    ]:
        with pytest.raises(fb.InputError, match=message):
            model.predict(data)
    assert model.predict(table[:0]).shape == (0,)


def test_large_ids_are_never_merged_into_one_category():
    steps = np.arange(600) % 3
    close, apart = (pd.DataFrame({"card": 2**60 + steps * gap, "y": steps % 2}) for gap in (1, 2**20))
    params = {**PARAMS, "objective": "binary", "num_iterations": 2}
    with pytest.raises(fb.InputError, match=f"categories {2**60} and {2**60 + 1} of column 'card'"):
        fb.train(params, fb.Dataset(close[["card"]], close.y, categorical_feature=["card"]))
    with pytest.raises(fb.InputError, match="too large to tell apart"):
        fb.cross_validate(close.astype({"card": "category"}), "y", params)
    assert fb.cross_validate(apart, "y", params, categorical="card").score == 1
    assert fb.cross_validate(close, "y", params, features="exact = key(card)").score == 1
