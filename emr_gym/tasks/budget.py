"""From a data set's loader to that of its BudgetQA id."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from emr_gym.data.task import Task
from emr_gym.errors import check_count
from emr_gym.tasks.locations import Request
from emr_gym.text.words import MAX_ITEM_WORDS

BUDGET = 2000
ITEM_WORDS = 100


@dataclass(frozen=True)
class UnderBudget:
    """A loader that asks `load` for sentences and turns, and gives its task the defaults of a BudgetQA id.

    Its options are those of `load`, and `item_words`.
    """

    load: Callable[..., Task]
    budget: int = BUDGET

    def __call__(self, request: Request, *, item_words: int = ITEM_WORDS, **options: Any) -> Task:
        check_count("item_words", item_words, high=MAX_ITEM_WORDS)
        item_words = min(item_words, request.word_budget or item_words)
        task = self.load(replace(request, sentence_words=item_words), **options)
        return replace(task, budget=self.budget, item_words=item_words, encoder="static-whole", solver="tinyroberta")
