"""Measure what an erasure through a worker costs each process, on a real Temporal and SeaweedFS.

    cost.py --expunge BINARY

It counts processor time and bytes, which hardly depend on what else the machine does. Linux only.
The large files are the clickstream of test/judge/bench.py, and the people are in every one.
"""

import argparse
import io
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

sys.path += [str(Path(__file__).parent.parent / folder) for folder in ("judge", "engines")]
import bench
from servers import SeaweedFS, seaweedfs

LARGE_FILES, SMALL_FILES = 4, 256
ERASE = ["erase", "--from", "people.csv", "--purge-now", "--yes", "--force"]
Process = subprocess.Popen[bytes]


@contextmanager
def running(command: list[str], work: str, env: dict[str, str]) -> Iterator[Process]:
    with Path(work, "log").open("ab") as log:
        process = subprocess.Popen(command, cwd=work, env=env, stdout=log, stderr=log)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


@contextmanager
def temporal() -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    flags = f"server start-dev --ip 127.0.0.1 --port {port} --headless --dynamic-config-value frontend.enableServerVersionCheck=false"
    with tempfile.TemporaryDirectory() as home, running(["temporal", *flags.split()], home, {"PATH": os.environ["PATH"], "HOME": home}) as server:
        health = ["temporal", "operator", "cluster", "health", "--address", f"127.0.0.1:{port}"]
        while server.poll() is None and subprocess.run(health, capture_output=True, check=False).returncode:
            time.sleep(1)
        yield f"127.0.0.1:{port}"


class Cost(NamedTuple):
    seconds: float  # of processor time
    read: int  # bytes, from sockets too

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, read {self.read / 1e6:.1f} MB"


NOTHING = Cost(0, 0)


def spent(process: Process, before: Cost = NOTHING) -> Cost:
    stat = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    read = int(Path(f"/proc/{process.pid}/io").read_text().split()[1])
    return Cost((int(stat[11]) + int(stat[12])) / os.sysconf("SC_CLK_TCK") - before.seconds, read - before.read)


def measure(binary: str, s3: SeaweedFS, address: str, name: str, files: list[bytes], people: list[int]) -> None:
    bucket, client, env = s3.bucket(), s3.client(), os.environ | s3.env
    for number, content in enumerate(files):
        client.put_object(Bucket=bucket, Key=f"events/{number}.parquet", Body=content)
    settings = {
        "version": 1,
        "temporal": {"address": address, "task_queue": bucket},
        "identifiers": {"user_id": {"type": "integer"}},
        "datasets": {"events": {"location": f"s3://{bucket}/events", "keys": {"user_id": "user_id"}}},
    }
    with tempfile.TemporaryDirectory() as work:
        Path(work, "expunge.yaml").write_text(json.dumps(settings))
        Path(work, "people.csv").write_text("user_id\n" + "".join(f"{person}\n" for person in people))
        with running([binary, "worker"], work, env) as worker:
            while worker.poll() is None and "waiting for jobs" not in Path(work, "log").read_text():
                time.sleep(0.1)
            start = spent(worker)  # it has read all of its own program, for Temporal's checksum
            with running([binary, *ERASE], work, env) as batch:
                ended = os.waitid(os.P_PID, batch.pid, os.WEXITED | os.WNOWAIT)  # so that /proc still has it
                assert ended and ended.si_status == 0, Path(work, "log").read_text()
                costs = f"the batch {spent(batch)}; the worker {spent(worker, start)}"
    stored = (client.get_object(Bucket=bucket, Key=f"events/{number}.parquet")["Body"].read() for number in range(len(files)))
    assert all(now != was for now, was in zip(stored, files, strict=True)), "a file was not rewritten"
    print(f"{name}: {len(files)} files, {sum(map(len, files)) / 1e6:.1f} MB; {costs}", flush=True)


def parquet(rows: pa.Table, codec: bench.Codec) -> bytes:
    content = io.BytesIO()
    pq.write_table(rows, content, compression=codec, max_rows_per_page=20_000, write_page_index=True)
    return content.getvalue()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--expunge", type=os.path.abspath, required=True)
    binary = parser.parse_args().expunge
    parts = [bench.events(part, LARGE_FILES * bench.ROWS_PER_FILE // bench.ROWS_PER_PERSON) for part in range(LARGE_FILES)]
    codecs: list[bench.Codec] = ["snappy", "zstd"]
    with seaweedfs() as s3, temporal() as address:
        for codec in codecs:
            files = [parquet(rows, codec) for rows in parts]
            for people in (1, 1000):
                measure(binary, s3, address, f"{codec}, {people} people", files, [bench.FIRST_ID + 100 + n for n in range(people)])
        small = parts[0].slice(0, 100)
        measure(binary, s3, address, "small files", [parquet(small, "snappy")] * SMALL_FILES, [small["user_id"][0].as_py()])


if __name__ == "__main__":
    main()
