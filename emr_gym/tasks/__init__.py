"""The tasks. Each is a module whose `load(request, *, options...)` returns a `Task`."""

from typing import NamedTuple


class Entry(NamedTuple):
    loader: str
    summary: str


ENVIRONMENTS = {
    "StreamingQA-TriviaQA-v0": Entry("emr_gym.tasks.triviaqa:load", "Trivia questions about long pages"),
    "StreamingQA-bAbI-v0": Entry("emr_gym.tasks.worlds.babi:load", "Where is the object? bAbI task 2"),
    "StreamingQA-bAbINoisy-v0": Entry("emr_gym.tasks.worlds.noisy:load", "The same, longer and with irrelevant facts"),
    "StreamingQA-SimWorld-v0": Entry("emr_gym.tasks.worlds.simworld:load", "Where people and objects are, and were"),
    "StreamingQA-TVQA-v0": Entry("emr_gym.tasks.video:load", "Multiple choice about video clips with subtitles"),
    "StreamingQA-SQuAD-v0": Entry("emr_gym.tasks.squad:load", "Many questions about each article"),
    "StreamingQA-LoCoMo-v0": Entry("emr_gym.tasks.locomo:load", "Months of conversation, for evaluation"),
    "StreamingQA-Custom-v0": Entry("emr_gym.tasks.custom:load", "Your own chats, logs or documents"),
    "BudgetQA-TriviaQA-v0": Entry("emr_gym.tasks.triviaqa:load_budget", "TriviaQA's pages, in whole sentences"),
    "BudgetQA-SQuAD-v0": Entry("emr_gym.tasks.squad:load_budget", "SQuAD's articles, in whole sentences"),
    "BudgetQA-FairytaleQA-v0": Entry("emr_gym.tasks.fairytaleqa:load_budget", "Teachers' questions about fairy tales"),
    "BudgetQA-LoCoMo-v0": Entry("emr_gym.tasks.locomo:load_budget", "LoCoMo's conversations, in whole turns"),
    "BudgetQA-Custom-v0": Entry("emr_gym.tasks.custom:load_budget", "Your own turns, lines or sentences"),
}
