"""The stages that are processes: starting, and the executable's work on files, beside Polars and LightGBM.

foldboost's time is that of its whole process. The peers' leaves out starting Python and importing them, but their
memory does not.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import polars as pl
from process import measure
from stage_tables import Race, Shape, Stages, Timing

PEER = "import time, {modules}\nstart = time.perf_counter()\n{program}\nprint(time.perf_counter() - start)"
READ = {
    ".csv": "polars.read_csv({!r}, infer_schema_length=1000, ignore_errors=True)",
    ".parquet": "polars.read_parquet({!r})",
}
# No command only reads. With a target that the table lacks, `train` ends once the files are read and joined.
ABSENT = "no_such_target"
SNAPSHOTS, CUSTOMERS = 17, 800_000


class Processes:
    def __init__(self, executable: str, folder: Path) -> None:
        self.executable, self.folder = executable, folder

    def whole(self, *command: str) -> Callable[[], Timing]:
        return lambda: Timing(*measure(command, self.folder, ABSENT)[:2])

    def ours(self, *arguments: str) -> Callable[[], Timing]:
        return self.whole(self.executable, *arguments, "--device", "cpu")

    def peer(self, program: str, modules: str = "polars") -> Callable[[], Timing]:
        def timed() -> Timing:
            done = measure([sys.executable, "-c", PEER.format(modules=modules, program=program)], self.folder)
            return Timing(float(done.output[-1]), done.peak_megabytes)

        return timed

    def read(self, file: Path, *options: str) -> Race:
        ours = self.ours("train", str(file), "--target", ABSENT, "--out", "unused", *options)
        return {"foldboost": ours, "Polars": self.peer(READ.get(file.suffix, READ[".csv"]).format(str(file)))}

    def starts(self) -> Stages:
        def imports(statement: str) -> Race:
            modules = {"foldboost": "foldboost", "LightGBM": "lightgbm"}
            return {name: self.whole(sys.executable, "-c", statement.format(each)) for name, each in modules.items()}

        return {
            "import": partial(imports, "import {}"),
            "import an estimator": partial(imports, "from {} import LGBMClassifier"),
            "the executable": lambda: {"foldboost": self.whole(self.executable, "--version")},
        }

    def snapshots(self) -> Stages:
        def read() -> Race:
            file = self.folder / "snapshots.csv"
            if not file.exists():
                write_snapshots(file)
            return self.read(file, "--categorical", "relation")

        return {"read 2 GB of CSV": read}


class Files(Processes):
    def __init__(self, executable: str, folder: Path, shape: Shape) -> None:
        super().__init__(executable, folder)
        self.shape = shape

    def stages(self) -> Stages:
        stages: Stages = {
            "read CSV": lambda: self.read(self.written / "rows.csv"),
            "read Parquet": lambda: self.read(self.written / "rows.parquet"),
            "read and join, by number": partial(self.join, "id"),
            "read and join, by text": partial(self.join, "code"),
            "score a CSV file": self.score,
        }
        if not self.shape.categorical:  # LightGBM reads no text.
            stages["one round on a CSV file"] = self.train
        return stages

    @cached_property
    def written(self) -> Path:
        """The rows, and for each kind of key, two narrow tables in which three quarters of the left rows match."""
        if not (self.folder / "rows.csv").exists():
            self.folder.mkdir(exist_ok=True)
            rows = self.shape.data("Polars").with_columns(y=self.shape.table[1])
            ids = np.random.default_rng(0).permutation(len(rows)) * 7
            keys = pl.DataFrame({"id": ids}).with_columns(code=pl.format("k{}", "id"))
            for key in keys.columns:
                rows[:, -2:].with_columns(keys[key]).write_parquet(self.folder / f"left_{key}.parquet")
                right = rows[:, -4:-2].with_columns(keys[key]).sample(fraction=0.75, shuffle=True, seed=0)
                right.write_parquet(self.folder / f"right_{key}.parquet")
            rows[: self.shape.fitted_rows].write_parquet(self.folder / "fitted.parquet")
            rows.write_parquet(self.folder / "rows.parquet")
            rows.write_csv(self.folder / "rows.csv")
        return self.folder

    def join(self, key: str) -> Race:
        left, right = (str(self.written / f"{side}_{key}.parquet") for side in ("left", "right"))
        read = READ[".parquet"].format
        return {
            "foldboost": self.ours("train", left, "--join", right, "--on", key, "--target", ABSENT, "--out", "unused"),
            "Polars": self.peer(f"{read(left)}.join({read(right)}, {key!r}, 'left', maintain_order='left')"),
        }

    def train(self) -> Race:
        """Each engine reads the file itself, bins it and saves a model."""
        file = str(self.written / "rows.csv")
        params = {"objective": "binary", "header": True, "label_column": "name:y", "verbosity": -1}
        program = f"lightgbm.train({params}, lightgbm.Dataset({file!r}, params={params}), 1).save_model('peer.txt')"
        ours = self.ours("train", file, "--target", "y", "--out", "one", "-p", "num_iterations=1")
        return {"foldboost": ours, "LightGBM": self.peer(program, "lightgbm")}

    def score(self) -> Race:
        """LightGBM scores the same trees."""
        size = f"-p num_leaves={self.shape.leaves} -p num_iterations={self.shape.rounds} -p min_data_in_leaf=5"
        measure([self.executable, *f"train fitted.parquet --target y --out run {size}".split()], self.written)
        measure([self.executable, "export", "run", "--out", "model.txt"], self.written)
        program = f"""
model = lightgbm.Booster(model_file="model.txt")
rows = {READ[".csv"].format("rows.csv")}.drop("y")
levels = zip(rows.select(polars.col(polars.String)).columns, model.pandas_categorical or [])
rows = rows.with_columns(polars.col(name).cast(polars.Enum(each), strict=False).to_physical() for name, each in levels)
polars.DataFrame({{"y": model.predict(rows.to_numpy())}}).write_csv("peer.csv")"""
        ours = self.ours("predict", "run", "rows.csv", "--out", "ours.csv")
        return {"foldboost": ours, "LightGBM": self.peer(program, "polars, lightgbm")}


def write_snapshots(file: Path) -> None:
    """Like Santander's table: monthly rows for each customer, with 24 flags, dates, codes, padded numbers and NA."""
    rng = np.random.default_rng(0)

    def drawn(words: list[str], missing: str = "") -> pl.Series:
        common = (len(words) * rng.random(CUSTOMERS) ** 3).astype(int)
        return pl.Series([*words, missing]).gather(np.where(rng.random(CUSTOMERS) < 0.002, len(words), common))

    def padded(count: int, width: int) -> pl.Series:
        return drawn([f"{number:{width}}" for number in range(count)], f"{'NA':>{width}}")

    days = [str(np.datetime64("2015-01-01") - day) for day in range(6_700)]
    columns = {"customer": pl.Series([f"{15_000 + 2 * i:7}" for i in range(CUSTOMERS)]), "joined": drawn(days)}
    columns |= {
        "age": padded(120, 3),
        "months": padded(256, 7),
        "province": padded(52, 2),
        "left": drawn(["", *days[:1]]),
    }
    columns |= {f"state_{i}": padded(2, 2) for i in range(4)} | {f"letter_{i}": drawn(list("NSA")) for i in range(7)}
    for name, count, letters in [("country", 118, 2), ("channel", 162, 3), ("town", 52, 9), ("segment", 3, 17)]:
        columns[name] = drawn(["".join(rng.choice(list("ABCDEKHLMR"), letters)) for _ in range(count)])
    columns["relation"] = drawn(["1.0", "1", "3.0", "2", "P"])
    columns["income"] = pl.Series(rng.lognormal(11.5, 0.6, CUSTOMERS).round(2)).set(
        pl.Series(rng.random(CUSTOMERS) < 0.2), None
    )
    with file.open("wb") as out:
        for month in range(SNAPSHOTS):
            flags = {f"product_{i}": (rng.random(CUSTOMERS) < 0.5 / (1 + i)).astype(np.int8) for i in range(24)}
            date = pl.lit(f"{np.datetime64('2015-01') + month}-28").alias("date")
            rows = pl.DataFrame(columns | flags).select(date, pl.all())
            rows.write_csv(out, include_header=month == 0, quote_style="never")
