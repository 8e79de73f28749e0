"""Bookings, from the Schema-Guided Dialogue data set (Rastogi et al. 2020).

A stream is several customers' dialogues with an agent. A question asks what one of them settled on in the end.
"""

from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path
from random import Random

from emr_gym.data.streams import LazyStreams, Question, Stream
from emr_gym.data.task import Task
from emr_gym.errors import DataError, check_choice, check_count
from emr_gym.files.storage import digest
from emr_gym.tasks.budget import ITEM_WORDS, UnderBudget
from emr_gym.tasks.locations import Request, lacks, sample_caveat
from emr_gym.tasks.sgd.dialogues import Dialogue, Settled, read_dialogues
from emr_gym.tasks.sgd.fetching import SINGLE_SERVICE_FILES, download
from emr_gym.tasks.sgd.questions import question_about
from emr_gym.tasks.turns import Turns
from emr_gym.text.metrics import ANY_SCRIPT_METRICS
from emr_gym.text.sentences import AGENT_OF

BUDGET = 200
SPLITS = ("train", "val", "test", "sample")
SAMPLE = Path(__file__).parent / "sample"
TRAINING_ROUNDS = 8  # In so many streams does each training dialogue stand, among other customers each time.
_NAMES = """Aaliyah Aarav Abeni Adaeze Akira Amara Anders Anika Bao Beatriz Bongani Bruno Carmen Chidi Dalia Darius
    Eleni Emeka Esra Farid Fatima Freya Goran Greta Hamid Hana Idris Ilse Imani Ingrid Jamal Jonas Kamala Kenji Keiko
    Lars Leila Lucia Malik Marta Maya Mateo Nadia Nikos Noor Olga Omar Pavel Priya Rafael Rania Rosa Samir Selma Soren
    Tariq Thandi Tomas Uma Vera Wanjiru Yara Yusuf Zofia""".split()  # noqa: SIM905
MAX_CUSTOMERS = len(_NAMES)


def load(request: Request, *, customers: int = 8, interleave: bool = False, dialogues: str = "single") -> Task:
    """Reads the repository's `train`, `dev` and `test` folders.

    Args:
        customers: Dialogues in a stream.
        interleave: Whether their turns are mixed, as at a busy desk.
        dialogues: "single" for the official single-service dialogues, or "all" for every one in the files.
    """
    check_count("customers", customers, high=MAX_CUSTOMERS)
    check_choice("interleave", interleave, (True, False))
    check_choice("dialogues", dialogues, ("single", "all"))
    split, files = _files(request, dialogues == "single")
    stamps = tuple((path.resolve(), path.stat().st_size, path.stat().st_mtime_ns) for path in files)
    pool, identity = _pool(stamps, dialogues), digest(repr((stamps, split, customers, interleave, dialogues)))
    count = -(-len(pool) // customers) * (TRAINING_ROUNDS if split == "train" else 1)
    stream = partial(_stream, pool, split, customers, interleave, request.sentence_words or ITEM_WORDS)
    source, caveat = ("sample", sample_caveat("SGD")) if split == "sample" else ("files", "")
    return Task(
        LazyStreams(count, stream, f"{identity}/{{}}".format),
        "SGD",
        split,
        source,
        metrics=ANY_SCRIPT_METRICS,
        features="dialogue-v1",
        solver_args={"ranker": "speaker", "passages": 40},
        caveat=caveat,
    )


load_budget = UnderBudget(load, BUDGET)


def _files(request: Request, single: bool) -> tuple[str, list[Path]]:
    split, root = request.choose_split(SPLITS, reporting="test"), request.folder("sgd")
    if split != "sample":
        part = "dev" if split == "val" else split
        files = sorted(((download(root) if request.download else root) / part).glob("dialogues_*.json"))
        last = f"dialogues_{SINGLE_SERVICE_FILES[part]:03}.json"
        if files := [path for path in files if not single or path.name <= last]:
            return split, files
        remedy = "Run `emr download sgd` or point data_dir at the data set's repository"
        request.accept_sample("SGD", lacks(root, f"{part}/dialogues_001.json"), remedy)
    return "sample", sorted(SAMPLE.glob("dialogues_*.json"))


@lru_cache(maxsize=4)
def _pool(stamps: tuple[tuple[Path, int, int], ...], dialogues: str) -> list[Dialogue]:
    pool = [each for path, *_ in stamps for each in read_dialogues(path) if dialogues == "all" or each.services == 1]
    if not pool:
        raise DataError(f'{stamps[0][0].parent} has no single-service dialogue. Use dialogues="all".')
    if len({each.id for each in pool}) < len(pool):
        raise DataError(f"Two dialogues in {stamps[0][0].parent} have the same id. Remove any file that is a copy.")
    return pool


@lru_cache(maxsize=2 * TRAINING_ROUNDS)
def _order(split: str, round: int, dialogues: int) -> list[int]:
    return Random(f"{split}/{round}").sample(range(dialogues), dialogues)


def _stream(
    pool: Sequence[Dialogue], split: str, customers: int, interleave: bool, item_words: int, index: int
) -> Stream:
    round, place = divmod(index, -(-len(pool) // customers))
    chosen = [pool[at] for at in _order(split, round, len(pool))[place * customers : (place + 1) * customers]]
    rng, id = Random(f"{split}/{index}"), f"{split}-{index}"
    names = rng.sample(_NAMES, len(chosen))
    speaking = [customer for customer, dialogue in enumerate(chosen) for _ in dialogue.turns]
    if interleave:
        rng.shuffle(speaking)
    turns, numbers = Turns(item_words, whole=True), [list[int]() for _ in chosen]
    for customer in speaking:
        text, is_customer = chosen[customer].turns[len(numbers[customer])]
        numbers[customer].append(len(turns))
        turns.add(
            text,
            names[customer] if is_customer else names[customer] + AGENT_OF,
            session=None if interleave else customer,
        )
    questions = [
        _question(f"{id}/{dialogue.id}", settled, name, turns, own)
        for dialogue, name, own in zip(chosen, names, numbers, strict=True)
        for settled in dialogue.settled
    ]
    return Stream(id, turns.items, questions, turns.session_starts)


def _question(id: str, settled: Settled, customer: str, turns: Turns, numbers: list[int]) -> Question:
    proofs = [turns.proof([numbers[turn]]) for turn in dict.fromkeys(turn for turn, _, _ in settled.mentions)]
    category = "changed" if settled.changed else "stated once"
    text = question_about(settled, customer)
    return Question(f"{id}/{settled.service}/{settled.slot}", text, settled.forms, proofs, category=category)
