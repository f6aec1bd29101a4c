"""Write a small table with its format's own library, and read it back, for the fault tests.

    readers.py < REQUESTS

Each line is a JSON array of a command and its arguments, and is answered with one line of JSON.
The table is the folder t of a home. One on S3 is read from a copy there.
"""

import csv
import json
import os
import sqlite3
import sys
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable, write_deltalake
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.io.pyarrow import PyArrowFileIO
from pyiceberg.table import StaticTable
from pyiceberg.typedef import EMPTY_DICT, Properties

sys.path.append(str(Path(__file__).parent.parent / "judge"))
import residue

Rows = list[dict[str, Any]]

SCHEMA = pa.schema([("n", pa.int64()), ("tenant", pa.string()), ("user_id", pa.int64()), ("name", pa.string())])


class CopyIO(PyArrowFileIO):
    """Finds the table's files in its home, wherever the metadata says that they are."""

    @staticmethod
    def parse_location(location: str, properties: Properties = EMPTY_DICT) -> tuple[str, str, str]:
        return "file", "", f"{properties['home']}/t/{location.rpartition('/t/')[2]}"


def copy_io(home: Path) -> dict[str, str]:
    return {"py-io-impl": "__main__.CopyIO", "home": str(home)}


def write_files(root: Path, batches: list[Rows]) -> None:
    """Write each batch in another format, and the last in a folder for each user."""
    root.mkdir()
    pq.write_table(pa.Table.from_pylist(batches[0], SCHEMA), root / "0.parquet")
    with (root / "1.csv").open("w") as out:
        writer = csv.DictWriter(out, SCHEMA.names)
        writer.writeheader()
        writer.writerows(batches[1])
    for row in batches[2]:
        (folder := root / f"user_id={row['user_id']}").mkdir(exist_ok=True)
        with (folder / "2.jsonl").open("a") as out:
            print(json.dumps(row), file=out)


def read_files(root: Path) -> Rows:
    rows: Rows = []
    for path in root.rglob("[!.]*.*"):
        if path.suffix == ".parquet":
            rows += pq.ParquetFile(path).read().to_pylist()
        elif path.suffix == ".csv":
            rows += [row | {"n": int(row["n"]), "user_id": int(row["user_id"])} for row in csv.DictReader(path.read_text().splitlines())]
        else:
            rows += map(json.loads, path.read_text().splitlines())
    return rows


def write_delta(root: Path, batches: list[Rows]) -> None:
    for number, rows in enumerate(batches):
        write_deltalake(root, pa.Table.from_pylist(rows, SCHEMA), mode="append", partition_by=["tenant"], configuration={"delta.enableChangeDataFeed": "true"})
        if number == 1:
            DeltaTable(root).create_checkpoint()


def write_iceberg(home: Path, location: str, batches: list[Rows]) -> None:
    catalog = SqlCatalog("main", uri=f"sqlite:///{home}/catalog.db", **copy_io(home))
    catalog.create_namespace("shop")
    table = catalog.create_table("shop.t", SCHEMA, location=location, properties={"write.metadata.metrics.default": "full"})
    with table.update_spec() as spec:
        spec.add_identity("tenant")
    for rows in batches:
        table.append(pa.Table.from_pylist(rows, SCHEMA))


def leave_catalog(home: Path) -> None:
    """Make an Iceberg table Hadoop-style."""
    folder = home / "t/metadata"
    versions = sorted(folder.glob("*.metadata.json"))
    (folder / "v1.metadata.json").write_text(json.dumps(json.loads(versions[-1].read_text()) | {"metadata-log": []}))
    (folder / "version-hint.text").write_text("1")
    for path in [*versions, home / "catalog.db"]:
        path.unlink()


def read_iceberg(home: Path) -> Any:
    """Read as one who trusts the version hint does. Every snapshot that is listed must still have its files."""
    if (hint := home / "t/metadata/version-hint.text").exists():
        location = f"{hint.parent}/v{hint.read_text()}.metadata.json"
    else:
        with closing(sqlite3.connect(home / "catalog.db")) as catalog:
            (location,) = catalog.execute("SELECT metadata_location FROM iceberg_tables").fetchone()
    table = StaticTable.from_metadata(location, copy_io(home))
    for snapshot in table.snapshots():
        for manifest in snapshot.manifests(table.io):
            for entry in manifest.fetch_manifest_entry(table.io):
                if not table.io.new_input(entry.data_file.file_path).exists():
                    raise FileNotFoundError(entry.data_file.file_path)
    return table.scan().to_arrow().to_pylist()


def write(sort: str, home: str, location: str, batches: list[Rows]) -> None:
    if sort == "files":
        write_files(Path(home, "t"), batches)
    elif sort == "delta":
        write_delta(Path(home, "t"), batches)
    else:
        write_iceberg(Path(home), location, batches)
    if sort == "hadoop":
        leave_catalog(Path(home))


def read(sort: str, home: str) -> Any:
    if sort == "files":
        return read_files(Path(home, "t"))
    if sort == "delta":
        return DeltaTable(Path(home, "t")).to_pyarrow_table().to_pylist()
    return read_iceberg(Path(home))


def search(home: str, values: list[str]) -> Any:
    return residue.search(Path(home), values)


COMMANDS: dict[str, Callable[..., Any]] = {command.__name__: command for command in (write, read, search)}

if __name__ == "__main__":
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        try:
            answer = {"result": COMMANDS[name](*arguments)}
        except Exception as error:  # noqa: BLE001 - whatever a reader raises is the finding
            answer = {"error": repr(error)}
        print(json.dumps(answer), flush=True)
    os._exit(0)  # delta-rs's threads can abort an orderly exit.
