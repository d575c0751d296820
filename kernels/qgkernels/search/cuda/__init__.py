"""The CUDA operations: their source, its compilation, and the device that runs them."""
