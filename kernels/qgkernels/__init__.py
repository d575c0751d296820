"""The work of a search step outside the network: NumPy reference, C++ SIMD and CUDA."""
