"""What a model reads: a window, its graph, a path and their arrays."""
