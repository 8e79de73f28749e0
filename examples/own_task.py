"""A task of your own: a log in which a few lines matter, and are asked about later."""

from random import Random

from emr_agents import benchmark, format_report
from emr_gym import Question, Stream, Task

NAMES = ["Ada", "Ben", "Cleo", "Dev", "Elif", "Femi"]


def log(number: int) -> Stream:
    rng = Random(number)
    lines = [f"job {line} is done." for line in range(60)]
    line, name = rng.randrange(len(lines)), rng.choice(NAMES)
    lines[line] = f"{name} restarted the server."
    return Stream(f"log-{number}", lines, [Question(f"q{number}", "Who restarted the server?", [name])])


task = Task([log(number) for number in range(30)], name="Logs", memory_size=5)
print(format_report(benchmark(task, ["fifo", "uniform", "novelty"])))
