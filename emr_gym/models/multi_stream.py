"""TVQA's multi-stream model (Lei et al. 2018): a subtitle stream and a frame stream, whose scores are summed."""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from emr_gym.data.frames import FRAME_WIDTH, Frame, MultipleChoice, frame_features
from emr_gym.errors import ArgumentError
from emr_gym.files.storage import Arrays
from emr_gym.models.vocabulary import Vocabulary
from emr_gym.remote.hub import full_precision

_BATCH = 96
_FRAME_GAIN = 8.0  # Features have unit length, which leaves each of them tiny.


class Padded(NamedTuple):
    """Sequences of different lengths: (batch, steps, width), and (batch, steps) that marks the real steps."""

    states: Tensor
    present: Tensor

    def rows(self, index: Tensor) -> "Padded":
        return Padded(self.states.index_select(0, index), self.present.index_select(0, index))


class BiLSTM(nn.Module):
    """Padding never reaches a real step, so a result does not depend on its batch. Packing is slower on a CPU."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.ahead, self.back = (nn.LSTM(inputs, width // 2, batch_first=True) for _ in range(2))

    def forward(self, sequences: Padded) -> Padded:
        states, present = sequences
        rows, steps = (torch.arange(size, device=states.device) for size in present.shape)
        mirror = (rows[:, None] * len(steps) + (present.sum(1, keepdim=True) - 1 - steps) % len(steps)).flatten()

        def mirrored(states: Tensor) -> Tensor:
            return states.flatten(0, 1).index_select(0, mirror).view_as(states)

        return Padded(torch.cat([self.ahead(states)[0], mirrored(self.back(mirrored(states))[0])], -1), present)


class Matcher(nn.Module):
    """One stream: the context attends to the question and to an answer, is fused, and scores that answer."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.fuse, self.score = BiLSTM(5 * width, width), nn.Linear(width, 1)

    def forward(self, context: Padded, question: Padded, answer: Padded) -> Tensor:
        asked, answered = _attend(context.states, question), _attend(context.states, answer)
        joined = torch.cat([context.states, asked, answered, context.states * asked, context.states * answered], -1)
        fused = self.fuse(Padded(joined, context.present)).states
        return self.score(fused.masked_fill(~context.present[..., None], -1.0).amax(1))[:, 0]


class MultiStream(nn.Module):
    """Picks one of a `MultipleChoice` question's options. Words and frames go through one shared BiLSTM.

    Args:
        vectors: A frozen vector for each of the `words`, after one of zeros for padding.
        frames: Whether it has the frame stream.
    """

    def __init__(self, words: Sequence[str], vectors: Tensor, width: int, frames: bool) -> None:
        super().__init__()
        self.name, self.width = "multi-stream", width
        self.vocabulary = Vocabulary(words)
        self.words = nn.Embedding.from_pretrained(vectors)
        self.encode = BiLSTM(vectors.shape[1], width)
        self.subtitle_stream = Matcher(width)
        self.frame_map = nn.Linear(FRAME_WIDTH, vectors.shape[1]) if frames else None
        self.frame_stream = Matcher(width) if frames else None

    @torch.inference_mode()
    def answer(self, questions: Sequence[str], memories: Sequence[Sequence[str]]) -> list[str]:
        choices = [question for question in questions if isinstance(question, MultipleChoice)]
        if len(choices) < len(questions):
            raise ArgumentError("The multi-stream solver answers only multiple choice about video. Use another.")
        picks: list[int] = []
        for start in range(0, len(choices), _BATCH):
            with full_precision() if self.words.weight.is_cuda else nullcontext():
                picks += self(choices[start : start + _BATCH], memories[start : start + _BATCH]).argmax(1).tolist()
        return [question.options[pick] for question, pick in zip(choices, picks, strict=True)]

    def forward(self, questions: Sequence[MultipleChoice], memories: Sequence[Sequence[str]]) -> Tensor:
        """A score for each option of each question."""
        device, options = self.words.weight.device, len(questions[0].options)
        distinct = {id(memory): memory for memory in memories}  # A clip's questions share theirs.
        number = {key: row for row, key in enumerate(distinct)}
        owner = torch.tensor([number[id(memory)] for memory in memories], device=device).repeat_interleave(options)
        asked = self._text([question for question in questions for _ in range(options)])
        answers = self._text([option for question in questions for option in question.options])
        spoken = self._text([" ".join(line for line, _ in groupby(memory)) for memory in distinct.values()])
        scores = self.subtitle_stream(spoken.rows(owner), asked, answers)
        if self.frame_stream and self.frame_map:
            scores = scores + self.frame_stream(
                self._frames(self.frame_map, [*distinct.values()]).rows(owner), asked, answers
            )
        return scores.view(-1, options)

    def _text(self, texts: Sequence[str]) -> Padded:
        """An empty text is one step of padding."""
        number = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        ids = torch.from_numpy(self.vocabulary.ids(list(number))).to(self.words.weight.device)
        present = ids > 0
        present[:, 0] = True
        return self.encode(Padded(self.words(ids), present)).rows(ids.new_tensor([number[text] for text in texts]))

    def _frames(self, frame_map: nn.Linear, memories: Sequence[Sequence[str]]) -> Padded:
        items = [item for memory in memories for item in memory or [""]]
        if any(isinstance(item, Frame) and item.features() is None for item in items[:1]):
            warnings.warn(
                "This solver was trained with frames, and gets none. Train one on the subtitles alone.", stacklevel=2
            )
        features = torch.from_numpy(frame_features(items)).to(self.words.weight.device)
        sizes = torch.tensor([max(len(memory), 1) for memory in memories], device=features.device)
        present = torch.arange(int(sizes.max()), device=features.device) < sizes[:, None]
        states = features.new_zeros(*present.shape, frame_map.out_features)
        states[present] = frame_map(_FRAME_GAIN * features).tanh()
        return self.encode(Padded(states, present))

    def export(self) -> tuple[Arrays, dict[str, Any]]:
        arrays = {name: tensor.cpu().numpy() for name, tensor in self.state_dict().items()}
        return arrays, {"words": self.vocabulary.words, "width": self.width, "frames": self.frame_map is not None}

    @classmethod
    def restore(cls, arrays: Mapping[str, np.ndarray], header: Mapping[str, Any], name: str) -> "MultiStream":
        weights = {key: torch.from_numpy(array) for key, array in arrays.items()}
        with torch.random.fork_rng(devices=[]):  # Loading a solver must not disturb a seeded run.
            network = cls(header["words"], weights["words.weight"], header["width"], header["frames"])
        network.load_state_dict(weights)
        network.name = name
        return network.requires_grad_(False).eval()


def _attend(context: Tensor, other: Padded) -> Tensor:
    matches = (context @ other.states.mT).masked_fill(~other.present[:, None], -torch.inf)
    return matches.softmax(-1) @ other.states
