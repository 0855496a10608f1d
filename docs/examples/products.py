"""Santander: the seven products that each customer is likeliest to add in June 2016, learnt from June 2015."""

import sys

import polars as pl

import foldboost as fb

FLAGS = pl.selectors.matches("^ind_.*_ult1$")

# By calendar month, so that a customer who was absent for a month gets 0 and not an older value.
LAGS = "_month = year(fecha_dato) * 12 + month(fecha_dato)\n" + "\n".join(
    f'lag{n}_{{}} = coalesce(lag(cols("ind_*_ult1"), by=ncodpers, period=_month, back={n}), 0)' for n in range(1, 6)
)

FEATURES = """
age_bucket = bucket(number(age), 20, 25, 30, 40, 50, 65)
seniority_bucket = bucket(number(antiguedad), 6, 12, 24, 60, 120)
income_bucket = bucket(number(renta), 45000, 70000, 100000, 150000, 250000)
owned = row_sum(cols("lag1_*"))
owned_lately = row_sum(cols("lag?_*"))
payroll_months = row_sum(cols("lag?_ind_nom*", "lag?_ind_cno_*"))
{}_by_income = mean(cols("owned", "payroll_months"), by=income_bucket)
{}_by_sex = mean(cols("owned", "payroll_months"), by=sexo)
"""


def june(year: int) -> pl.DataFrame:
    """That month's customers, with their products of the five months before."""
    files = [pl.scan_csv(name, infer_schema=False) for name in ("train_ver2.csv", "test_ver2.csv")]
    rows = pl.concat(files, how="diagonal").filter(pl.col("fecha_dato").str.contains(f"^{year}-0[1-6]"))
    table = rows.with_columns(FLAGS.str.strip_chars().cast(pl.Int8, strict=False)).collect()
    lagged: pl.DataFrame = fb.build_features(table, LAGS, target=None, time="fecha_dato")
    return lagged.filter(pl.col("fecha_dato") == f"{year}-06-28")


# One training row for each product that a customer added.
rows = june(2015)
products = rows.select(FLAGS).columns
train = pl.concat(
    rows.filter(pl.col(product) > pl.col(f"lag1_{product}")).drop(products).with_columns(added_products=pl.lit(product))
    for product in products
)

params = {"learning_rate": 0.05, "max_depth": 6, "num_leaves": 64, "min_child_weight": 2, "subsample": 0.9}
params |= {"colsample_bytree": 0.8, "num_iterations": int(sys.argv[1]) if sys.argv[1:] else 100}
run = fb.cross_validate(
    train,
    "added_products",
    params,
    features=FEATURES,
    id="ncodpers",
    group="ncodpers",
    drop=["fecha_*", "ult_fec_cli_1t", "age", "antiguedad", "renta"],
    test=june(2016),
    top_k=7,
    out="products",
)
print(f"MAP@7 of the added products: {run.score:.4f}")
