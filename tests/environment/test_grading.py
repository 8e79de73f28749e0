import pytest
from toys import task_of

from emr_gym import Answer, EmrGymError, Question, Stream, StreamingQAEnv


class Counted:
    """Reads "x 3" as the answer x, with the confidence 3."""

    cache_key = "counted"
    asked = 0

    def answer(self, questions, memories):
        self.asked += len(questions)
        return [Answer(item.split()[0], float(item.split()[1])) for [item] in memories]


ITEMS = ["y 9", "y 9 x", *(f"x {confidence}" for confidence in range(8))]
TASK = task_of(Stream("s", ITEMS, [Question("q", "?", ["x"])]), memory_size=1)


def grade(position, grader):
    env = StreamingQAEnv(TASK, score="evidence", grader=grader)
    env.reset()
    return sum(env.step(int(incoming != position))[1] for incoming in range(1, len(ITEMS)))


def test_evidence_is_worth_more_the_surer_the_grader_is_and_is_graded_once():
    grader = Counted()
    assert [4 * grade(position, grader) for position in range(len(ITEMS))] == [0, 1, 1, 1, 1, 1, 2, 2, 3, 4]
    assert grader.asked == 9


def test_a_grader_needs_the_evidence_score():
    with pytest.raises(EmrGymError, match='score="evidence"'):
        StreamingQAEnv(TASK, grader=Counted())
