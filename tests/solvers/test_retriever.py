"""Retrieval is a part: each ranker has its own name and its own stored answers."""

import json

import pytest
from toys import Lookup

from emr_agents import benchmark
from emr_gym import EmrGymError, make_setup
from emr_gym.solvers.caching import journaled
from emr_gym.solvers.retriever import Retriever

MEMORY = ["cats purr", "dogs bark", "cows moo"]


class Echo:
    cache_key = "echo"

    def answer(self, questions, memories):
        return [" + ".join(memory) for memory in memories]


class Newest:
    name = cache_key = "newest"
    calls = 0

    def rank(self, question, memory):
        self.calls += 1
        return range(len(memory))


class Middle(Retriever):
    def retrieve(self, question, memory):
        return [1]


def test_no_solver_is_served_anothers_stored_answers(tmp_path, monkeypatch):
    monkeypatch.setenv("EMR_GYM_CACHE", str(tmp_path))
    solvers = [Echo(), Retriever(Echo(), 1), Retriever(Echo(), 2), Retriever(Echo(), 1, Newest()), Middle(Echo(), 1)]
    for _ in range(2):
        answers = [journaled(solver).answer(["Do cats purr?"], [MEMORY])[0] for solver in solvers]
        assert [(answer.text, answer.read) for answer in answers[1:]] == [
            ("cats purr", [0]),
            ("cats purr + dogs bark", [0, 1]),
            ("cows moo", [2]),
            ("dogs bark", [1]),
        ]
        assert answers[0].text == " + ".join(MEMORY)


def test_a_benchmark_retrieves_once_and_reports_what_was_read(tmp_path):
    ranker, streams = Newest(), [{"items": MEMORY, "questions": {"question": "Who moos?", "answers": "cows"}}]
    solver, path = Retriever(Lookup(), 1, ranker), tmp_path / "q"
    benchmark("BudgetQA-Custom-v0", ["all"], streams=streams, solver=solver, questions_path=path, progress=False)
    record = json.loads(path.read_text())
    assert (ranker.calls, record["read"], record["metrics"]["retrieved"]) == (1, [2], 100)


def test_solver_args_choose_the_ranker():
    setup = make_setup("BudgetQA-Custom-v0", split="sample", solver_args={"ranker": Newest, "passages": 2})
    assert setup.solver.name.startswith("newest-top2+")
    with pytest.raises(EmrGymError, match="Unknown ranker 'tfidf'"):
        make_setup("BudgetQA-Custom-v0", split="sample", solver_args={"ranker": "tfidf"})


def test_a_ranker_that_skips_an_item_is_named():
    ranker = type("Short", (), {"rank": lambda self, question, memory: [1.0]})
    with pytest.raises(EmrGymError, match="each of the 3 items one number"):
        Retriever(Echo(), 1, ranker).answer(["?"], [MEMORY])
