"""The work of a search step outside the network, in NumPy, C++ and CUDA."""
