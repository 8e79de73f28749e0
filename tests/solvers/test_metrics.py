import pytest

from emr_gym.text.metrics import exact_match, f1
from emr_gym.text.words import normalize


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The  Campbell-Bannerman", "campbell bannerman"),
        ("Gilman\u2019s_Point", "gilman s point"),
        ("A theatre, an anthem", "theatre anthem"),
        ("U.S.A.", "u s"),
    ],
)
def test_punctuation_becomes_a_space_and_articles_go(text, expected):
    assert normalize(text) == expected


@pytest.mark.parametrize(
    ("answer", "truths", "marks"),
    [
        ("the Beatles!", ["Rolling Stones", "beatles"], (1, 1)),
        ("Sir Henry Campbell", ["henry", "henry campbell bannerman"], (0, 2 / 3)),
        ("new new york", ["new york"], (0, 0.8)),
        ("", ["the"], (0, 0)),
    ],
)
def test_the_best_matching_truth_counts(answer, truths, marks):
    assert (exact_match(answer, truths), f1(answer, truths)) == pytest.approx(marks)
