"""Decode a folder of Parquet or JSON Lines files on a Ray cluster, and write Parquet.

    python examples/ray_decode.py INPUT_FOLDER OUTPUT_FOLDER --actors 8

Ray finds the cluster through RAY_ADDRESS, and otherwise starts a local one. Every node needs
qgdeploy installed, and must see both folders.
"""

import argparse
from pathlib import Path

import ray

from qgrun.ray import QuestionMapper


def decode_folder(
    source: Path,
    out: Path,
    model: str = "pathqg_v",
    actors: int = 1,
    gpu: bool = False,
    actors_per_gpu: int = 1,
) -> None:
    if parquet := sorted(source.glob("*.parquet")):
        records = ray.data.read_parquet(list(map(str, parquet)))
    elif lines := sorted(source.glob("*.jsonl")):
        records = ray.data.read_json(list(map(str, lines)))
    else:
        raise SystemExit(f"{source} holds no .parquet or .jsonl file")
    questions = records.map_batches(
        QuestionMapper,
        fn_constructor_kwargs={"model": model},
        batch_format="pyarrow",
        batch_size=1000 if gpu else 512,
        compute=ray.data.ActorPoolStrategy(size=actors),
        num_cpus=1,
        num_gpus=1 / actors_per_gpu if gpu else 0,
    )
    questions.write_parquet(str(out))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--model", default="pathqg_v")
    parser.add_argument("--actors", type=int, default=1, help="leave a CPU free for reading")
    parser.add_argument("--gpu", action="store_true", help="decode on GPUs")
    parser.add_argument("--actors-per-gpu", type=int, default=1, help="how many share each GPU")
    given = parser.parse_args()
    if given.actors_per_gpu < 1 or (given.actors_per_gpu > 1 and not given.gpu):
        parser.error("--actors-per-gpu must be 1 or more, and needs --gpu")
    folders = given.source.resolve(), given.out.resolve()
    decode_folder(*folders, given.model, given.actors, given.gpu, given.actors_per_gpu)
