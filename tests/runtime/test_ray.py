"""The Ray example on a real local Ray, which listens on loopback only."""

import json
import os
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq

from tests.support import ROOT, same_rows, write_lines

SCRIPT = """
import sys, ray
from pathlib import Path
from ray_decode import decode_folder
ray.init("local", num_cpus=3, include_dashboard=False, _node_ip_address="127.0.0.1",
         object_store_memory=200_000_000)
for kind in ("jsonl", "parquet"):
    decode_folder(Path(sys.argv[1], kind), Path(sys.argv[1], kind + "-out"), actors=2)
"""
LOCAL = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Ray then uses loopback alone
    "PYTHONPATH": str(ROOT / "examples"),
}


def plain(rows):
    """Ray keeps no order and no row numbers, and a table has nulls where JSON has no key."""
    kept = [{k: v for k, v in row.items() if v is not None and k != "question_id"} for row in rows]
    return sorted(kept, key=lambda row: (row["id"], row.get("answer_start", 0)))


def test_the_example_gives_the_rows_of_qgrun_decode(cli, tmp_path, rows):
    records = [row | {"id": i, "score": "high"} for i, row in enumerate(rows[:24])]
    records[3] |= {"answer": "nowhere"}
    records[20] |= {"answer": None, "answer_start": None}
    for kind in ("jsonl", "parquet"):
        (tmp_path / kind).mkdir()
    for number, part in enumerate((records[:12], records[12:])):
        write_lines(tmp_path / f"jsonl/{number}.jsonl", part)
        pq.write_table(pa.Table.from_pylist(part), tmp_path / f"parquet/{number}.parquet")
    # Without this file Ray probes cloud metadata addresses, even with usage reporting off.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    settings = os.environ | LOCAL | {"HOME": str(tmp_path)}
    subprocess.run([sys.executable, "-c", SCRIPT, tmp_path], env=settings, check=True, timeout=300)

    printed = cli("qgrun", "decode", write_lines(tmp_path / "all.jsonl", records)).out
    for kind in ("jsonl", "parquet"):
        found = pq.read_table(tmp_path / f"{kind}-out").to_pylist()
        assert same_rows(plain(found), plain(map(json.loads, printed.splitlines())))
        assert len({row["question_id"] for row in found}) == len(found) > 24
