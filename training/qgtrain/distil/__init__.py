"""For maintainers: `python -m qgtrain.distil` trains the shipped models on a teacher's questions.

A BART teacher learns to ask from example questions, and then asks about far more text. That work
is cut into shards, which other processes prepare and turn into batches while the GPU asks.
"""
