"""One report from a machine with a GPU: `python -m benchmarks.gpu`."""
