"""How many questions can be used unedited, by blind labelling. See benchmarks/prose/README.md."""
