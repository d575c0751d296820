"""Scoring questions as the papers did, and as users would."""
