"""A solver of your own: it answers with a name from the item that is most like the question."""

import re
from collections.abc import Sequence

from emr_agents import benchmark, format_report


class NearestName:
    def answer(self, questions: Sequence[str], memories: Sequence[Sequence[str]]) -> list[str]:
        return list(map(nearest_name, questions, memories))


def nearest_name(question: str, memory: Sequence[str]) -> str:
    asked = set(re.findall(r"\w+", question.lower()))
    item = max(memory, key=lambda text: len(asked.intersection(re.findall(r"\w+", text.lower()))), default="")
    return next((name for name in re.findall(r"(?<=\w )[A-Z]\w+", item) if name.lower() not in asked), "")


print(format_report(benchmark("StreamingQA-TriviaQA-v0", ["fifo", "hindsight"], solver=NearestName())))
