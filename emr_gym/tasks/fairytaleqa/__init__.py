"""FairytaleQA (Xu et al. 2022): a story is one stream, and all its questions are asked of the final memory."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path

from emr_gym.data.proofs import AnswerFinder
from emr_gym.data.streams import LazyStreams, Question, Stream
from emr_gym.data.task import Task
from emr_gym.errors import DataError
from emr_gym.files.storage import fields_of, read_text
from emr_gym.tasks.budget import ITEM_WORDS, UnderBudget
from emr_gym.tasks.fairytaleqa.fetching import LAYOUT, download
from emr_gym.tasks.locations import Request, lacks, sample_caveat
from emr_gym.text.metrics import ANY_SCRIPT_METRICS
from emr_gym.text.sentences import into_sentences
from emr_gym.text.words import normalize

BUDGET = 400
SPLITS = ("train", "val", "test", "sample")
SAMPLE = Path(__file__).parent / "sample"


def load(request: Request) -> Task:
    """Reads the `section-stories` and `questions` of the repository's `data-by-train-split`."""
    split, folder = request.choose_split(SPLITS, reporting="test"), request.folder("fairytaleqa")
    item_words = request.sentence_words or ITEM_WORDS
    if split != "sample":
        if request.download:
            download(folder)
        for root in (folder / LAYOUT, folder):
            if asked := sorted((root / "questions" / split).glob("*-questions.csv")):
                return _task(asked, root / "section-stories" / split, split, item_words)
        remedy = "Run `emr download fairytaleqa` or point data_dir at FairytaleQA's folder"
        request.accept_sample("FairytaleQA", lacks(folder, f"{LAYOUT}/questions/{split}"), remedy)
    return _task(sorted(SAMPLE.glob("*-questions.csv")), SAMPLE, "sample", item_words)


load_budget = UnderBudget(load, BUDGET)


def _task(asked: Sequence[Path], stories: Path, split: str, item_words: int) -> Task:
    def stream(index: int) -> Stream:
        name = asked[index].name.removesuffix("-questions.csv")
        return _stream(name, stories / f"{name}-story.csv", asked[index], item_words)

    source, caveat = ("sample", sample_caveat("FairytaleQA")) if split == "sample" else ("files", "")
    return Task(
        LazyStreams(len(asked), stream),
        "FairytaleQA",
        split,
        source,
        item_words,
        metrics=ANY_SCRIPT_METRICS,
        caveat=caveat,
    )


def _stream(name: str, story: Path, asked: Path, item_words: int) -> Stream:
    items: list[str] = []
    sections = {}
    with fields_of(story, "FairytaleQA"):
        for row in _rows(story):
            paragraphs = (" ".join(lines.split()) for lines in re.split(r"\n\s*\n", row["text"]))  # They are wrapped.
            sentences = into_sentences("\n\n".join(paragraphs), item_words)
            sections[int(row["section"])] = range(len(items), len(items) + len(sentences))
            items += sentences
    finder, questions = AnswerFinder(items), []
    with fields_of(asked, "FairytaleQA"):
        for number, row in enumerate(_rows(asked), 1):
            answers = [answer for column in ("answer1", "answer4") if (answer := row.get(column, "").strip())]
            if not answers:
                raise DataError(f"Question {number} of {asked} has no answer1. Give it one.")
            cited = frozenset(
                at for each in re.findall(r"\d+", row["cor_section"]) for at in sections.get(int(each), ())
            )
            category = "explicit" if row["ex-or-im1"].strip().lower() == "explicit" else "implicit"
            proofs = [proof for proof in finder.proofs(answers) if proof <= cited]
            if cited and not proofs:
                proofs = [_closest(answers[0], cited, items) if category == "explicit" else cited]
            questions.append(Question(f"{name}/{number}", row["question"].strip(), answers, proofs, category=category))
    return Stream(name, items, questions)


def _closest(answer: str, cited: frozenset[int], items: Sequence[str]) -> frozenset[int]:
    """An explicit answer is in the text, but may be reworded. This is the sentence with the most of its words."""
    words = set(normalize(answer).split())
    return frozenset([max(sorted(cited), key=lambda at: len(words.intersection(normalize(items[at]).split())))])


def _rows(path: Path) -> list[dict[str, str]]:
    rows = csv.DictReader(io.StringIO(read_text(path).lstrip()), restval="")
    rows.fieldnames = [name.strip().lower() for name in rows.fieldnames or ()]
    return [row for row in rows if any(row.values())]
