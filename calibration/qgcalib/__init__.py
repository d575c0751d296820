"""Reduced precision, the accuracy gate and the beta sweep. Used through `qgexport`."""
