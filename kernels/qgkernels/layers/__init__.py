"""The network layers that the CPU backend runs itself, in NumPy and C++."""
