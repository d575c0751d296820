"""From a checkpoint to a verified bundle. Used through `qgexport`."""
