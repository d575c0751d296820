"""Training, evaluation and the plain reference decoder. Used through `qgtrain`."""
