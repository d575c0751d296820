"""The CUDA and TensorRT backends."""
