import random
from pathlib import Path

import pytest

from qgrun import make_quiz, read_documents

CHAPTER = Path(__file__).parents[3] / "examples/chapter.md"
STRAYS = ("(", ")", '"', ",", ";", "**%**", "**of**", "**(**", "**the**")


@pytest.mark.filterwarnings("ignore:found only")
@pytest.mark.parametrize("seed", range(4))
def test_any_words_may_be_bold(generator, tmp_path, seed):
    chance, paragraphs = random.Random(seed), []
    for record in chance.sample(list(read_documents(CHAPTER)), 8):
        words = [f"**{x}**" if chance.random() < 0.06 else x for x in record["context"].split()]
        for stray in chance.sample(STRAYS, 3):
            words.insert(chance.randrange(len(words)), stray)
        paragraphs.append(" ".join(words))
    path = tmp_path / "chapter.md"
    path.write_text("\n\n".join(paragraphs), encoding="utf-8")
    quiz = make_quiz(generator, read_documents(path))
    assert quiz.items and not quiz.errors
    assert all(x.answer in x.choices and len(set(x.choices)) == 4 for x in quiz.items)
