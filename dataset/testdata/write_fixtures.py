"""Write one small metrics table in the ways that pyarrow, DuckDB and Spark do.

Run it in this folder. Every table resamples to the same four rows of one minute.
"""

import shutil
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

START = datetime(2026, 3, 1, tzinfo=UTC)
# (seconds, load, nodes): unsorted, with a repeated time, a null, and no row in the fourth minute.
ROWS = [(120, 30, 4), (30, 10, 3), (60, 20, 3), (300, 100, 4), (120, 50, 4), (90, None, 4), (121, 7, 4)]
TIMES = [START + timedelta(seconds=row[0]) for row in ROWS]
LOADS = [row[1] for row in ROWS]
NODES = [row[2] for row in ROWS]
OUT = Path("writers")


def table(time: Any = None, load: Any = None) -> Any:
    return pa.table({"time": TIMES if time is None else time, "load": LOADS if load is None else load, "nodes": NODES})


def write(name: str, data: Any, **options: Any) -> None:
    pq.write_table(data, OUT / f"{name}.parquet", store_schema=False, **options)


def main() -> None:
    shutil.rmtree(OUT, ignore_errors=True)
    OUT.mkdir()
    for unit in ("ms", "us", "ns"):
        write(f"time-{unit}", table(time=pa.array(TIMES, pa.timestamp(unit, "Asia/Tokyo"))))
    write("time-naive", table(time=[time.replace(tzinfo=None) for time in TIMES]))
    write("time-text", table(time=[time.isoformat() for time in TIMES]))
    write("time-epoch-seconds", table(time=[time.timestamp() for time in TIMES]))
    write("time-epoch-ms", table(time=[int(time.timestamp()) * 1000 for time in TIMES]))
    write("time-int96", table(), use_deprecated_int96_timestamps=True, version="1.0")
    for kind in ("int8", "uint32", "uint64", "float32"):
        write(f"load-{kind}", table(load=pa.array(LOADS, kind)))
    write("load-float16", table(load=pa.array(np.array(LOADS, float).astype("f2"), from_pandas=True)))
    decimals = [None if load is None else Decimal(load) for load in LOADS]
    write("load-decimal", table(load=pa.array(decimals, pa.decimal128(30, 4))))
    write("load-decimal-int", table(load=pa.array(decimals, pa.decimal128(8, 2))), store_decimal_as_integer=True)
    write("names-capitalised", table().rename_columns(["Time", "LOAD", "Nodes "]))
    write("small-pages", table(), row_group_size=3, data_page_size=1, write_batch_size=1, data_page_version="2.0")
    for codec in ("gzip", "zstd", "lz4", "brotli"):
        write(f"codec-{codec}", table(), compression=codec, use_dictionary=False)

    spark = OUT / "spark-folder"
    pq.write_to_dataset(
        table(), spark, ["nodes"], basename_template="part-{i}.snappy.parquet", use_deprecated_int96_timestamps=True
    )
    (spark / "_SUCCESS").touch()
    (spark / ".part-0.snappy.parquet.crc").write_text("crc")

    database = duckdb.connect()
    database.register("metrics", table())
    query = "SELECT time, load::DECIMAL(18, 3) AS load, nodes::UTINYINT AS nodes, [nodes] AS list FROM metrics"
    database.execute(f"COPY ({query}) TO '{OUT}/duckdb.parquet'")
    database.execute(f"COPY ({query}) TO '{OUT}/duckdb-folder' (FORMAT parquet, PARTITION_BY nodes)")


if __name__ == "__main__":
    main()
