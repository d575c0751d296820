"""What `qgrun decode` tells its user when `auto` passes over a backend."""

from tests.support import write_lines


def test_decoding_on_cuda_says_why_tensorrt_failed(machine, tiny, rows, cli, tmp_path, monkeypatch):
    monkeypatch.setattr("tensorrt.Runtime.deserialize_cuda_engine", lambda *_: None)
    records = write_lines(tmp_path / "records.jsonl", rows[:1])
    done = cli("qgrun", "decode", records, "--model", tiny, "--beam", 1)
    assert done.status == 0 and "on cuda (GPU 0, Double 0)" in done.err
    assert "not tensorrt: TensorRT cannot load" in done.err
