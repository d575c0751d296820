"""Chapters for judging quizzes. The rules are tuned on dev/, and never on test/."""

from pathlib import Path


def chapters(split: str) -> list[Path]:
    return sorted((Path(__file__).parent / split).glob("*.md"))
