"""Measure how the product's time and memory grow, on bench.py's clickstream in other shapes.

    bench_scale.py --expunge BINARY [--shape lake,tenfold,small,large,batch,clustered]
                   [--format parquet,delta,iceberg] [--people 1,1000] [--tenth] [--work DIR]

    lake       8 files of 1,000,000 rows, which the others are measured against
    tenfold    80 such files
    small      100,000 files of 100 rows
    large      one file of 2 GB, in row groups of 1,000,000 rows
    batch      the lake, with a quarter of its 400,000 people erased at once
    clustered  the lake's rows sorted by person, in 80 files

Each table is generated once under --work. After each erasure, every row is accounted for.
It prints a Markdown table.
"""

import argparse
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from bench import (
    FIRST_ID,
    ROWS_PER_FILE,
    ROWS_PER_PERSON,
    TABLES,
    catalog,
    choose,
    data_files,
    events,
    measure_product,
    print_row,
    write_people,
)
from deltalake import DeltaTable, convert_to_deltalake

MILLION = ROWS_PER_FILE
FILES_PER_FOLDER = 100


class Shape(NamedTuple):
    millions: int
    rows_per_file: int
    clustered: bool = False
    batch: int = 0

    def tenth(self) -> "Shape":
        if self.batch:
            return self._replace(batch=self.batch // 10)
        return self._replace(millions=max(1, self.millions // 10))

    @property
    def population(self) -> int:
        return self.millions * MILLION // ROWS_PER_PERSON


SHAPES = {
    "lake": Shape(8, MILLION),
    "tenfold": Shape(80, MILLION),
    "small": Shape(10, 100),
    "large": Shape(40, 40 * MILLION),
    "batch": Shape(8, MILLION, batch=100_000),
    "clustered": Shape(8, 100_000, clustered=True),
}


def pieces(shape: Shape, owners: np.ndarray) -> Iterator[tuple[int, pa.Table]]:
    """Yield each row group with the number of its file, and note whose each row is."""
    for part in range(shape.millions):
        table = events(part, shape.population, shape.clustered)
        owners[part * MILLION : (part + 1) * MILLION] = table["user_id"].to_numpy() - FIRST_ID
        for start in range(0, MILLION, shape.rows_per_file):
            yield (part * MILLION + start) // shape.rows_per_file, table.slice(start, shape.rows_per_file)


def build(form: str, shape: Shape, lake: Path) -> np.ndarray:
    """Write the table, and return the person of each event_id."""
    owners = np.empty(shape.millions * MILLION, np.int32)
    writer, last = None, -1
    for number, piece in pieces(shape, owners):
        if writer is None or number != last:
            if writer:
                writer.close()
            folder = "" if form == "delta" else f"hour-{number // FILES_PER_FOLDER:04}"  # delta-rs takes any folder for a partition
            path = lake / "events" / folder / f"part-{number:06}.parquet"
            path.parent.mkdir(parents=True, exist_ok=True)
            codec = "zstd" if form == "iceberg" else "snappy"
            writer, last = pq.ParquetWriter(path, piece.schema, compression=codec, max_rows_per_page=20_000, write_page_index=True), number
        writer.write_table(piece)
    assert writer
    writer.close()
    if form == "delta":
        convert_to_deltalake(lake / "events")
    if form == "iceberg":
        catalog(lake).create_namespace("web")
        table = catalog(lake).create_table("web.events", piece.schema, location=f"file://{lake}/events")
        paths = [f"file://{path}" for path in data_files(lake)]
        for start in range(0, len(paths), 1000):
            table.add_files(paths[start : start + 1000], check_duplicate_files=False)
    return owners


Stamps = set[tuple[str, int, int]]


def stamps(root: Path) -> Stamps:
    paths = (os.path.join(folder, name) for folder, _, names in os.walk(root) for name in names)
    return {(path.removeprefix(f"{root}/"), (info := os.stat(path)).st_size, info.st_mtime_ns) for path in paths}


def data_among(files: Stamps) -> dict[str, int]:
    return {name: size for name, size, _ in files if name.endswith(".parquet") and "_delta_log" not in name}


def restore(master: Path, lake: Path) -> Stamps:
    """Copy only what an earlier run changed."""
    shutil.rmtree(lake / ".expunge", ignore_errors=True)
    wanted, found = stamps(master), stamps(lake)
    for name, *_ in found - wanted:
        (lake / name).unlink()
    for name, *_ in wanted - found:
        (lake / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(master / name, lake / name)
    return wanted


def load_into_cache(lake: Path, files: Stamps) -> None:
    with open(os.devnull, "wb") as nowhere:
        for name, *_ in sorted(files):
            with open(lake / name, "rb") as file:
                shutil.copyfileobj(file, nowhere)


def table_files(form: str, lake: Path) -> set[str]:
    if form == "delta":
        uris = DeltaTable(lake / "events").file_uris()
    else:
        uris = [task.file.file_path for task in catalog(lake).load_table("web.events").scan().plan_files()]
    return {uri.removeprefix("file://").removeprefix(f"{lake}/") for uri in uris}


def check(form: str, shape: Shape, lake: Path, before: Stamps, owners: np.ndarray, ids: list[int]) -> int:
    """Require that the files which held the people, and no others, were replaced by their other rows. Return how many."""
    after = stamps(lake)
    if form != "parquet" and table_files(form, lake) != set(data_among(after)):
        sys.exit(f"the {form} table's files are not the files in its folder")
    theirs = np.isin(owners, np.array(ids) - FIRST_ID)
    holding = np.unique(np.flatnonzero(theirs) // shape.rows_per_file)
    if sorted(int(name.removesuffix(".parquet").rpartition("-")[2]) for name in data_among(before - after)) != holding.tolist():
        sys.exit(f"the files of the {form} table that changed are not those that held the people")
    seen, rows = np.zeros(len(owners), bool), 0
    for batch in ds.dataset([lake / name for name in data_among(after - before)]).to_batches(columns=["event_id", "user_id"]):
        event = batch["event_id"].to_numpy()
        if not np.array_equal(owners[event], batch["user_id"].to_numpy() - FIRST_ID):
            sys.exit(f"a row of the {form} table has changed hands")
        seen[event], rows = True, rows + len(event)
    expected = np.zeros(len(owners), bool)
    expected.reshape(-1, shape.rows_per_file)[holding] = True
    if rows != seen.sum() or not np.array_equal(seen, expected & ~theirs):
        sys.exit(f"the {form} table has the wrong rows")
    return len(holding)


def prepare(form: str, shape: Shape, work: Path) -> tuple[Path, Path, np.ndarray]:
    """Return where the table is erased from, its untouched copy, and the person of each event_id."""
    lake = work / f"{form}-{shape.millions}m-by-{shape.rows_per_file}{'-clustered' * shape.clustered}"
    master, owners = lake.with_suffix(".master"), lake.with_suffix(".npy")
    if not master.exists():  # Built in place, because Iceberg metadata holds absolute paths.
        shutil.rmtree(lake, ignore_errors=True)
        np.save(owners, build(form, shape, lake))
        lake.rename(master)
    return lake, master, np.load(owners, mmap_mode="r")


def measure(binary: str, work: Path, name: str, shape: Shape, form: str, people: int) -> dict[str, str]:
    lake, master, owners = prepare(form, shape, work)
    before, ids = restore(master, lake), choose(people, shape.population)
    write_people(lake, ids)
    os.sync()
    load_into_cache(lake, before)
    cost = measure_product(binary, form, lake, *(["--force"] if shape.batch else []))
    rewritten, sizes = check(form, shape, lake, before, owners, ids), data_among(before).values()
    return {
        "Shape": name, "Table": TABLES[form], "Data": f"{sum(sizes) / 1e6:,.0f} MB", "People": f"{people:,}",
        "Files rewritten": f"{rewritten:,} of {len(sizes):,}",
        "Time": f"{cost.seconds:.1f} s", "Processor time": f"{cost.cpu_seconds:.1f} s", "Peak memory": f"{cost.peak_megabytes:,.0f} MB",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--expunge", type=os.path.abspath, required=True)
    parser.add_argument("--shape", type=lambda names: names.split(","), default=list(SHAPES))
    parser.add_argument("--format", default="parquet")
    parser.add_argument("--people", type=lambda counts: [int(count) for count in counts.split(",")], default=[1, 1000])
    parser.add_argument("--tenth", action="store_true", help="a tenth of the rows, or of the batch")
    parser.add_argument("--work", type=lambda path: Path(path).absolute(), default=Path(tempfile.gettempdir(), "expunge-bench"))
    args = parser.parse_args()
    if unknown := set(args.shape) - set(SHAPES):
        parser.error(f"there is no shape {min(unknown)}; choose from {', '.join(SHAPES)}")
    runs = ((name, SHAPES[name].tenth() if args.tenth else SHAPES[name], form) for name in args.shape for form in args.format.split(","))
    erasures = ((*run, people) for run in runs for people in ([run[1].batch] if run[1].batch else args.people))
    for row, erasure in enumerate(erasures):
        print_row(measure(args.expunge, args.work, *erasure), first=row == 0)


if __name__ == "__main__":
    main()
