import pytest

from qgrun import QuizItem
from qgrun.quiz.choices import glossary
from qgrun.quiz.phrases import phrase_at
from qgrun.quiz.sentences import Sentences


@pytest.fixture
def read(pipeline):
    """Annotates paragraphs, in which *stars* mark terms. Gives them, and a way to find a phrase."""

    def annotated(*paragraphs, sections=None):
        sentences = Sentences()
        for n, marked in enumerate(paragraphs):
            stars = [i for i, c in enumerate(marked) if c == "*"]
            places = [place - before for before, place in enumerate(stars)]
            (item,) = pipeline.prepare([{"context": marked.replace("*", "")}], pipeline.options())
            terms = tuple(zip(places[::2], places[1::2], strict=True))
            sentences.add(item.passage, ("", sections[n] if sections else ""), terms)

        def find(text):
            sentence = next(x for x in sentences.all if text in x.text)
            start = sentence.context.index(text, sentence.tokens.starts[0])
            return phrase_at(sentence, sentence.tokens_at(start, start + len(text)))

        return sentences, find

    return annotated


@pytest.fixture
def no_glossary(monkeypatch):
    monkeypatch.setattr(glossary, "_sets_by_term", dict)


@pytest.fixture(scope="session")
def items():
    """Every character that some format gives a meaning to, in every field."""
    return [
        QuizItem(
            'Is {a = b} ~ #1: <b>x</b> & "y" \\n $z?',
            "=SUM(A1) <i>&amp;",
            ("%50% off ~ {x}", "=SUM(A1) <i>&amp;", "[html] a -> b #c", "@café: ’\\ ]]> 😀"),
            "See ####: </script><script>document.title='run'</script> [sound:a.mp3] \\(x\\)",
            {"section": "+Mills", "page": 3},
        ),
        QuizItem("When was it built?", "1854", ("1839", "1861", "1854", "007"), "In 1854."),
        QuizItem("The _____ turns: {x}.", "the wheel = {a*b}", (), "The wheel turns."),
    ]
