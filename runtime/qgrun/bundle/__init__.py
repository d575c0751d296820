"""Bundles on disk: the manifest, the shipped models and safe storage."""
