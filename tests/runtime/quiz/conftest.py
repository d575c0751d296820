import pytest

from qgrun import QuizItem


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
