"""The parts of `speed.py` that a user waits for: a first table, an answer, a long text, a long chat."""

import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path

import gymnasium as gym
import numpy as np
import psutil
from timing import BABI, TRIVIAQA, Row, best_rates, ratio, release, watched

from emr_agents import OnlineMemory
from emr_agents.policies.heap import ScoredMemory
from emr_gym import load_task

BUDGETED = "BudgetQA-TriviaQA-v0"
FIRST_COMMAND = "benchmark BudgetQA-TriviaQA-v0 --budget 100 --policy fifo --policy lifo --policy pretrained"


def sentences() -> Iterator[str]:
    """TriviaQA's first training pages, round and round."""
    streams = load_task(BUDGETED).streams
    return cycle([item for index in range(min(len(streams), 100)) for item in streams[index].items])


def text_of(words: int) -> str:
    lines, source = [], sentences()
    while words > 0:
        lines.append(next(source))
        words -= len(lines[-1].split())
    return "\n".join(lines)


@contextmanager
def file_of(words: int) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "text.txt")).write_text(text_of(words), "utf-8")
        yield str(path)


def episode() -> Iterator[Row]:
    def rate(id: str, precision: str = "float32") -> float:
        env = gym.make(id, split="dev", max_questions=1, precision=precision, solver_args={"cache_size": 0})
        for _ in range(2):  # The first round fills the cache of encodings.
            began, ended = time.perf_counter(), 0
            env.reset(seed=0)
            while ended < 20:
                if env.step(0)[2]:
                    ended += 1
                    env.reset()
        return ended / (time.perf_counter() - began)

    slots = rate(TRIVIAQA)
    yield ratio(
        "A scored episode of BudgetQA-TriviaQA, one question", rate(BUDGETED), "StreamingQA", slots, "episodes/s"
    )
    yield ratio("The same in int8", rate(BUDGETED, "int8"), "StreamingQA in float32", slots, "episodes/s")


def start() -> Iterator[Row]:
    def seconds(id: str, **variables: str) -> float:
        script = (
            "import time; began = time.perf_counter(); import gymnasium as gym, emr_gym;"
            f"gym.make({id!r}).reset(seed=0); print(time.perf_counter() - began)"
        )
        return min(float(watched("-c", script, **variables)[0]) for _ in range(3))

    for id in (BABI, TRIVIAQA):
        yield ratio(f"From import to an observation, {id}", seconds(id), "0.1.0", seconds(id, **release()), "s")


def readme() -> Iterator[Row]:
    def seconds(command: str, **variables: str) -> float:
        with tempfile.TemporaryDirectory() as empty:
            return watched("-m", "emr_agents", *command.split(), EMR_GYM_DATA=empty, EMR_GYM_CACHE=empty, **variables)[
                1
            ]

    before = seconds(f"benchmark {TRIVIAQA} --split sample", **release())
    now = seconds(f"{FIRST_COMMAND} --split sample")
    yield ratio("The README's first command, models downloaded", now, "0.1.0's", before, "s")


def feed() -> Iterator[Row]:
    def rate(arguments: str, words: int, **variables: str) -> tuple[float, float]:
        with file_of(words) as path:
            script = (
                f"import time, emr_agents; memory = emr_agents.OnlineMemory({arguments}); began = time.perf_counter();"
                f"memory.feed(open({path!r}, encoding='utf-8').read()); print(time.perf_counter() - began)"
            )
            out, _, megabytes = watched("-c", script, **variables)
        return words / float(out), megabytes

    before, now, larger = rate("", 10**5, **release()), rate("budget=2000", 10**6), rate("budget=20_000", 10**6)
    yield ratio("`OnlineMemory.feed`, the shipped scorer", now[0], "0.1.0's policy", before[0], "words/s")
    yield ratio("The same", now[1], "0.1.0's policy", before[1], "MB at peak")
    yield ratio("10 times the budget", larger[0], "2,000 words", now[0], "words/s")
    yield ratio("The same", larger[1], "2,000 words", now[1], "MB at peak")


def ask() -> Iterator[Row]:
    def cost(words: int, **variables: str) -> tuple[float, float]:
        with file_of(words) as path:
            return watched("-m", "emr_agents", "ask", path, "Who wrote it?", **variables)[1:]

    before, short, long = cost(10**6, **release()), cost(10**6), cost(10**7)
    yield ratio("`emr ask` on a million words, with the reader's start", short[0], "0.1.0", before[0], "s")
    yield ratio("On 10 million", long[0], "1 million", short[0], "s")
    yield ratio("The same", long[1], "1 million", short[1], "MB at peak")


def surprisal() -> Iterator[Row]:
    def rate(policy: str, words: int) -> float:
        memory, text = OnlineMemory(policy, budget=2000), text_of(words)
        memory.add_turn("This loads the model.")
        began = time.perf_counter()
        memory.feed(text)
        return words / (time.perf_counter() - began)

    yield ratio(
        "The shipped scorer", rate("pretrained", 10**6), "GPT-2's surprisal", rate("surprisal", 3000), "words/s"
    )


def heap() -> Iterator[Row]:
    scores = np.random.default_rng(0).random(200_000) + np.linspace(0, 2, 200_000)  # So that most items get in.

    def offers(size: int) -> float:
        memory = ScoredMemory(size, None)
        for position, score in enumerate(scores[:100_000].tolist()):
            memory.offer(score, position, 1)
        began = time.perf_counter()
        for position, score in enumerate(scores[100_000:].tolist(), 100_000):
            memory.offer(score, position, 1)
        return 100_000 / (time.perf_counter() - began)

    small, large = best_rates(lambda: offers(100), lambda: offers(100_000))
    yield ratio("A scorer's item in its heap, N = 100,000", 1e6 / large, "N = 100", 1e6 / small, "µs")


def recurring() -> Iterator[Row]:
    def cost(lines: int) -> tuple[float, float]:
        questions = [{"question": f"Which disk, {number}?", "answers": ["disk one"]} for number in range(lines // 20)]
        streams = [{"items": [f"disk one failed at {line}" for line in range(lines)], "questions": questions}]
        tracemalloc.start()
        began = time.perf_counter()
        env = gym.make("StreamingQA-Custom-v0", streams=streams, score="evidence")
        env.reset(seed=0)
        while not env.step(0)[2]:
            pass
        seconds, peak = time.perf_counter() - began, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return seconds, peak / 2**20

    cost(100)
    usual, large = cost(3000), cost(30_000)
    yield ratio("An episode of 30,000 lines that all answer its 1,500 questions", large[0], "a tenth", usual[0], "s")
    yield ratio("The same", large[1], "a tenth", usual[1], "MB at peak")


def chat(messages: int = 10**6) -> Iterator[Row]:
    memory, source, tenths = OnlineMemory("pretrained", budget=2000), sentences(), []
    roles = cycle(["user", "assistant"])
    for _ in range(10):
        began = time.process_time()
        for text in islice(source, messages // 10):
            memory.add({"role": next(roles), "content": text})
        tenths.append((1e7 * (time.process_time() - began) / messages, psutil.Process().memory_info().rss / 2**20))
    (first, small), (last, large) = tenths[0], tenths[-1]
    yield ratio(f"`OnlineMemory.add`, the last tenth of {messages:,} messages", last, "the first", first, "µs")
    yield ratio("The same", large, "the first", small, "MB")


PARTS = episode, start, readme, feed, ask, surprisal, heap, chat, recurring
