"""Write and read tables on S3 with each format's own library, for the Go tests beside this file.

    lake_tables.py < REQUESTS

Each line is a JSON array of a command and its arguments, and is answered with one line of JSON.
A sort is files (PyArrow), delta (delta-rs) or iceberg (PyIceberg, with its catalog in the folder `work`).
The AWS variables must lead to the test's own server.
"""

import hashlib
import json
import os
import random
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from deltalake import DeltaTable, write_deltalake
from pyarrow.fs import S3FileSystem
from pyiceberg.catalog.sql import SqlCatalog

sys.path.append(str(Path(__file__).parent.parent / "judge"))
import residue

ENDPOINT = os.environ["AWS_ENDPOINT_URL"]
DELTA = {"AWS_ALLOW_HTTP": "true", "conditional_put": "etag"}
ROWS = 500


def s3() -> S3FileSystem:
    return S3FileSystem(endpoint_override=ENDPOINT, region=os.environ["AWS_REGION"])


def catalog(work: str) -> SqlCatalog:
    return SqlCatalog("main", uri=f"sqlite:///{work}/catalog.db", **{"s3.endpoint": ENDPOINT, "s3.region": os.environ["AWS_REGION"]})


def part(number: int, size: int, person: int) -> pa.Table:
    """The rows of one file, of about that many bytes. Two are the person's."""
    noise, numbers = random.Random(number), range(number * ROWS, (number + 1) * ROWS)
    users = [person if n % (ROWS // 2) == 7 else n for n in numbers]
    return pa.table({"n": numbers, "user_id": users, "part": [f"p{number}"] * ROWS, "noise": [noise.randbytes(size // ROWS) for _ in numbers]})


def digest(rows: pa.Table) -> str:
    total = hashlib.sha256()
    for row in rows.sort_by("n").to_pylist():
        total.update(f"{row['n']} {row['user_id']} {row['part']} ".encode() + row["noise"])
    return f"{rows.num_rows} rows, {total.hexdigest()}"


def write(sort: str, root: str, work: str, sizes: list[int], person: int) -> str:
    """Writes a file of each size, and returns the digest of everybody else's rows."""
    parts = [part(number, size, person) for number, size in enumerate(sizes)]
    rows = pa.concat_tables(parts)
    if sort == "files":
        for number, data in enumerate(parts):
            pq.write_table(data, f"{root.removeprefix('s3://')}/{number}.parquet", filesystem=s3())
    elif sort == "delta":
        write_deltalake(root, rows, partition_by=["part"], configuration={"delta.enableChangeDataFeed": "true"}, storage_options=DELTA)
    else:
        catalog(work).create_namespace("shop")
        table = catalog(work).create_table("shop.t", rows.schema, location=root)
        table.update_spec().add_identity("part").commit()
        table.append(rows)
    return digest(rows.filter(pc.field("user_id") != person))


def read(sort: str, root: str, work: str) -> str:
    if sort == "files":
        return digest(ds.dataset(root.removeprefix("s3://"), filesystem=s3()).to_table())
    if sort == "delta":
        return digest(DeltaTable(root, storage_options=DELTA).to_pyarrow_table())
    return digest(catalog(work).load_table("shop.t").scan().to_arrow())


def commits(sort: str, root: str, work: str) -> int:
    if sort == "delta":
        return int(DeltaTable(root, storage_options=DELTA).version()) + 1
    return len(catalog(work).load_table("shop.t").snapshots())


def search(folder: str, value: str) -> Any:
    return residue.search(Path(folder), [value])


COMMANDS: dict[str, Callable[..., Any]] = {command.__name__: command for command in (write, read, commits, search)}

if __name__ == "__main__":
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        print(json.dumps(COMMANDS[name](*arguments), default=str), flush=True)
    os._exit(0)  # delta-rs's threads can abort an orderly exit.
