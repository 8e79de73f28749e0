"""Compare the built-in rules with one of your own, at two memory sizes."""

import numpy as np

from emr_agents import Candidates, benchmark, format_report


def most_numbers(candidates: Candidates) -> np.ndarray:
    """The lowest score is evicted, so this keeps the items with the most digits."""
    return np.array([[sum(map(str.isdigit, text)) for text in row] for row in candidates.text])


policies = ["fifo", "lifo", "uniform", "novelty", most_numbers, "hindsight"]
print(format_report(benchmark("StreamingQA-TriviaQA-v0", policies, memory_sizes=[10, 20], score="evidence")))
