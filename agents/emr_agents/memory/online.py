"""The online memory: feed, answer, save and load."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from gymnasium import spaces

from emr_agents.memory import saving
from emr_agents.memory.cutting import cut_pieces, cut_sentences, longest_item
from emr_agents.memory.sharing import Shareable
from emr_agents.memory.spans import made_whole
from emr_agents.policies.catalog import fit_policy, make_policy
from emr_agents.policies.player import Player
from emr_agents.policies.rules import RulePolicy
from emr_agents.policies.scorers import check_streams
from emr_gym import Encoder, Solver, Task, load_encoder, load_solver
from emr_gym.encoders import Vectorizer
from emr_gym.envs.rolling import RollingMemory
from emr_gym.envs.settings import MAX_MEMORY_SIZE, Settings
from emr_gym.errors import ArgumentError, EmrGymError, check_count
from emr_gym.features.costs import Cost, costs_of, load_cost
from emr_gym.features.sets import FeatureSet
from emr_gym.files.storage import Arrays
from emr_gym.remote.hub import is_same_model
from emr_gym.solvers import solve
from emr_gym.tasks import dialogues
from emr_gym.tasks.budget import ITEM_WORDS
from emr_gym.text.messages import role_for
from emr_gym.text.sentences import Turn, into_parts
from emr_gym.text.words import MAX_ITEM_WORDS, searchable

_SLOTS = _PIECE_WORDS = 20
_PIECE_CHARACTERS = 2**16
_USUAL_COST = 8  # Few sentences have fewer words.


class Item(NamedTuple):
    position: int
    text: str


class Recall(NamedTuple):
    """An answer, and the kept item that supports it. The item is None if none has a word of the answer."""

    answer: str
    item: Item | None


class OnlineMemory(Shareable):
    """A memory under a policy, fed piece by piece. Its size stays the same however much it reads.

    Given the same items, it keeps what the environment keeps. The solver is loaded at the first question.
    Threads may share one.

    Args:
        memory_size: The most items. By default it is 20 without a budget, and with one only the budget binds.
        budget: The most that the items may cost together. With one, items are whole sentences and turns, and the
            encoder "static" becomes "static-whole". Without one, items are pieces of `item_words`.
        cost: What the budget counts: "words", a tokenizer, or a function of the text.
        family: What kind of text it reads, as on a `Task`. That says which policy "pretrained" is.
        features: A set's name, "none", a `FeatureSet` or `module:object`. By default the family's. A policy that
            names the set that it needs gets that one.
        solver: By default "tinyroberta" under a budget, and else "distilbert".
        item_words: The most words in an item. By default 100 under a budget, and else 20.
    """

    def __init__(
        self,
        policy: Any = "pretrained",
        memory_size: int | None = None,
        *,
        budget: int | None = None,
        cost: Cost = "words",
        family: Any = "text",
        features: str | FeatureSet | None = None,
        solver: str | Path | Solver | None = None,
        solver_args: Mapping[str, Any] | None = None,
        encoder: str | Path | Encoder = "static",
        item_words: int | None = None,
        seed: int = 0,
        device: str = "cpu",
        precision: str = "float32",
    ) -> None:
        super().__init__()
        check_count("seed", seed, low=0)
        if item_words is not None:
            check_count("item_words", item_words, high=MAX_ITEM_WORDS)
        if solver is None:
            solver = "distilbert" if budget is None else "tinyroberta"
        self._settings = Settings(
            memory_size, solver=solver, solver_args=solver_args, device=device, precision=precision, budget=budget
        )
        self.budget = None if budget is None else int(budget)
        if self.budget is None:
            if cost != "words":
                raise ArgumentError("cost says what a budget counts. Give a budget too.")
            memory_size = memory_size or _SLOTS
            self._item_words = int(item_words or _PIECE_WORDS)
        else:
            memory_size = memory_size or _size_tied_to(policy)
            self._item_words = longest_item(int(item_words or ITEM_WORDS), self.budget, cost)
            encoder = "static-whole" if encoder == "static" else encoder
        self._size = None if memory_size is None else int(memory_size)
        self._arguments = saving.recorded(
            {
                "policy": policy,
                "memory_size": self._size,
                "budget": self.budget,
                "cost": cost,
                "family": family,
                "features": features,
                "solver": solver,
                "solver_args": solver_args,
                "encoder": encoder,
                "item_words": self._item_words,
            }
        )
        self._task = Task([], family=family)
        if family == dialogues.FAMILY:
            if self.budget is None:
                raise ArgumentError("Dialogues are kept in whole turns. Give a budget, such as budget=200.")
            self._task = dialogues.as_dialogues(self._task)
        self._cost = load_cost(cost)
        self._unread = ""  # What does not make an item yet.
        self._start(policy, encoder, self._task.features if features is None else features, seed, device)

    def _start(self, policy: Any, encoder: Any, features: Any, seed: int, device: str) -> None:
        """The encoder is loaded only if an encoding is wanted."""
        slots = self._size or min(self.budget or _SLOTS, MAX_MEMORY_SIZE)  # A word for each.

        @cache
        def memory(observation: str, wanted: Any = None) -> RollingMemory:
            def vectorizer() -> Vectorizer:
                return Vectorizer(load_encoder(encoder, device), observation)

            return RollingMemory(vectorizer, slots, self.budget, wanted or features, self._task.family)

        fitted, self._memory = fit_policy(policy, memory, "encodings", seed, device)
        check_streams(fitted.scorer)
        # A memory in slots can be loaded under any other policy, which needs the encodings that stepping keeps.
        self._player = Player(fitted, self._memory, stepwise=self.budget is None)
        heap = self._player.heap
        # A step takes time for every slot, used or not. A rule works at any size, so it gets them as it needs them.
        self._grows = self._size is None and heap is None and isinstance(fitted, RulePolicy)
        if self._grows:
            self._memory.resize(max(slots // _USUAL_COST, 1))
        if heap is None:
            self._play([])
        elif self._size is None:
            heap.size = sys.maxsize

    @property
    def items(self) -> list[Item]:
        """What it holds, oldest first."""
        with self._lock:
            return [Item(*each) for each in self._memory.texts.items()]

    @property
    def items_read(self) -> int:
        """How many items it has read."""
        return int(self._memory.reading.count)

    def feed(self, text: str | Iterable[str]) -> None:
        """Reads on. Pieces are joined as they are, so one may end in the middle of a word."""
        for piece in [text] if isinstance(text, str | bytes | Mapping) else text:
            if not isinstance(piece, str):
                raise ArgumentError(
                    f"feed takes text, not {type(piece).__name__}. Give a turn to add_turn, and a chat to ChatMemory."
                )
            for start in range(0, len(piece), _PIECE_CHARACTERS):
                with self._lock:
                    self._take(self._unread + piece[start : start + _PIECE_CHARACTERS], final=False)

    def add_turn(self, text: str, speaker: str = "", time: str = "", role: str = "", thread: str = "") -> None:
        """Reads one turn or line, whole unless it has more than `item_words`.

        Args:
            role: "user", "agent" or "tool", or that of a chat message, if it is known.
            thread: The name of the turns that belong together, such as one customer's dialogue.
        """
        details = speaker, time, role, thread
        if not all(isinstance(each, str) for each in (text, *details)):
            raise ArgumentError("A turn and its speaker, time, role and thread are text. Give a chat to ChatMemory.")
        if self.budget is None:
            raise ArgumentError("Slots would cut a turn into pieces. For turns, give a budget, such as budget=2000.")
        parts = into_parts(text, self._item_words) if text.strip() else []  # A blank would cost nothing, and never go.
        turns = [Turn(part, speaker, time, role_for(role) or role, thread) for part in parts]
        self.add_items(turns if any(details) else parts)

    def add_items(self, items: Sequence[str]) -> None:
        """Reads items that are cut already, such as those of a task's stream."""
        if isinstance(items, str) or not all(isinstance(item, str) for item in items):
            raise ArgumentError("add_items takes a list of texts. Give running text to feed.")
        with self._lock:
            self.flush()
            self._read(items)

    def flush(self) -> None:
        """Ends the item that is being filled, as at the end of a turn or of the stream."""
        with self._lock:
            if self._unread:
                self._take(self._unread, final=True)

    def new_page(self) -> None:
        """Ends the item, and begins another document or session."""
        with self._lock:
            self.flush()
            self._memory.reading.page_position = 0

    def answer(self, question: str) -> Recall:
        """Flushes, and answers from what is then held."""
        if not question.strip():
            raise ArgumentError("The question is empty. Ask one.")
        self.flush()
        return recall(self.load_solver(), question, self.items)

    def load_solver(self) -> Solver:
        """The solver that `answer` uses."""
        given: Any = self._settings
        return load_solver(
            given.solver,
            given.device,
            given.precision,
            arguments=given.solver_args,
            retrieves=self.budget is not None,
            retrieval={"ranker": "bm25-wide", **self._task.solver_args},
        )

    def save(self, path: saving.File) -> None:
        """To a path, atomically and for its owner alone, or to a file that is open for bytes."""
        with self._lock:
            arrays, feed = self._memory.export()
            header = {
                "arguments": self._arguments,
                "features": self._memory.feature_set.identity,
                "feed": feed,
                "unread": self._unread,
            }
            if self._player.heap is None:
                state, stepping = self._export_steps()
                arrays, header = arrays | state, header | stepping
            else:
                header["heap"] = self._player.heap.entries
            saving.save_memory(path, self._kind, arrays, header)

    @classmethod
    def load(cls, path: saving.File, **arguments: Any) -> Self:
        """Goes on exactly where `save` left off. Pass again whatever it was given that is not built in."""
        arrays, header = saving.load_memory(path, as_chat=False)
        chosen = saving.arguments_for(path, header["arguments"], arguments)
        try:
            memory = cls(**chosen)
        except EmrGymError as error:
            raise type(error)(f"{error}\nIf a policy or encoder that {path} names has moved, pass it again.") from error
        try:
            memory._restore(arrays, header)
        except ArgumentError as error:
            raise ArgumentError(f"Cannot load {path} with these arguments. {error}") from None
        return memory

    @property
    def _kind(self) -> str:
        return saving.IN_SLOTS if self.budget is None else saving.UNDER_A_BUDGET

    def _take(self, text: str, final: bool) -> None:
        cut = cut_pieces if self.budget is None else cut_sentences
        items, unread = cut(text, self._item_words, final)
        self._read(items)
        self._unread = unread

    def _read(self, items: Sequence[str]) -> None:
        """Where the slots grow, it plays no more items at a time than there are free ones."""
        start = 0
        while start < len(items):
            end = len(items)
            if self._grows:
                kept = len(self._memory.texts)
                if kept == self._memory.memory_size:
                    self._memory.resize(2 * kept)
                end = start + self._memory.memory_size - kept
            self._play(items[start:end])
            start = end

    def _play(self, items: Sequence[str]) -> None:
        """If the policy fails, the items do not count as read."""
        reading = self._memory.reading
        before = reading.count, reading.page_position
        try:
            self._memory.offer(items, None if self.budget is None else costs_of(items, self._cost))
            gone = [eviction.gone for eviction in self._player.play_on()]
        except BaseException:
            reading.count, reading.page_position = before
            raise
        self._memory.settle(gone)

    def _export_steps(self) -> tuple[Arrays, dict[str, Any]]:
        """What a policy that steps needs to go on."""
        player = self._player
        state = player.state
        if state is None or player.policy.scorer is not None:  # A scorer can score again.
            state = ()
        if not isinstance(state, tuple) or not all(isinstance(part, np.ndarray) for part in state):
            raise ArgumentError("The policy's state cannot be saved. Make it None or a tuple of arrays, as in SB3.")
        header = {
            "slots": self._memory.memory_size,
            "encoder": self._memory.encoder_name,
            "begun": not player.starts[0],
            "state_parts": len(state),
            "rng": player.policy.rng.bit_generator.state if isinstance(player.policy, RulePolicy) else None,
        }
        return {f"state/{number}": part for number, part in enumerate(state)}, header

    def _restore(self, arrays: Arrays, header: dict[str, Any]) -> None:
        heap = self._player.heap
        if self._kind != header["kind"]:
            raise ArgumentError("A memory in slots and one under a budget cannot become each other.")
        if self.budget is not None:
            saving.check_same(header["arguments"], self._arguments, "budget", "memory_size", "cost")
        if ("heap" in header) != (heap is not None):
            kind = "a scorer" if "heap" in header else "a policy that is no scorer"
            raise ArgumentError(f"It was filled by {kind}. Keep its policy.")
        saving.check_features(header["features"], self._memory.feature_set)
        if heap is None:
            self._restore_steps(arrays, header)
        else:
            heap.restore(header["heap"])
        self._memory.restore(arrays, header["feed"])
        self._unread = header["unread"]

    def _restore_steps(self, arrays: Arrays, header: dict[str, Any]) -> None:
        memory, player, slots = self._memory, self._player, header["slots"]
        if self._grows:
            self._memory.resize(slots)
        has_room = slots == memory.memory_size or (self._size is None and slots < memory.memory_size)
        is_alike = arrays["vectors"].dtype == memory.vectorizer.dtype
        if not (has_room and is_alike and is_same_model(header["encoder"], memory.encoder_name)):
            raise ArgumentError(
                f"It holds {slots} slots of {header['encoder']}. Keep its size, encoder and observation."
            )
        player.starts[0] = not header["begun"]
        player.state = tuple(arrays[f"state/{number}"] for number in range(header["state_parts"])) or None
        if header["rng"] and isinstance(player.policy, RulePolicy):
            player.policy.rng.bit_generator.state = header["rng"]


def recall(solver: Solver, question: str, items: Sequence[Item]) -> Recall:
    [answer] = solve(solver, [question], [[item.text for item in items]])
    item = supporting(answer.text, items) if answer.slot is None else items[answer.slot]
    return Recall(answer.text if item is None else made_whole(answer.text, item.text), item)


def supporting(answer: str, items: Sequence[Item]) -> Item | None:
    """The first item with the most words of the answer."""
    words = set(searchable(answer).split())
    shared = [len(words.intersection(searchable(item.text).split())) for item in items]
    return items[int(np.argmax(shared))] if any(shared) else None


def _size_tied_to(policy: Any) -> int | None:
    """The number of slots that an SB3 model takes, if it takes no other."""
    if isinstance(policy, str | Path) and Path(policy).suffix == ".zip":
        policy = make_policy(policy)
    space = getattr(policy, "observation_space", None)
    if hasattr(getattr(policy, "policy", policy), "network") or not isinstance(space, spaces.Dict):
        return None
    shape = space["filled"].shape
    return shape[0] - 1 if shape else None
