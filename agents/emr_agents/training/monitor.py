"""Watches a trainer: the progress bar, TensorBoard, validation, and the run's checkpoints."""

import time
from collections import deque
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

from torch.utils.tensorboard import SummaryWriter

from emr_agents.evaluation.evaluator import Evaluator
from emr_agents.policies.checkpoints import Checkpoint
from emr_agents.policies.files import BEST, LATEST
from emr_agents.training.trainers import Trainer, Update
from emr_gym.runtime.progress import progress_bar

_SAVE_SECONDS = 30.0
_LOG_POINTS = 500


class Monitor:
    """`record` is what checkpoints say of the run: its configuration, and how far it has come."""

    def __init__(
        self, trainer: Trainer, out: Path, record: dict[str, Any], validation: Evaluator, progress: bool
    ) -> None:
        self.record = record
        self._trainer, self._out, self._validation = trainer, out, validation
        self._began = time.monotonic() - record["seconds"]
        self._returns: deque[float] = deque(maxlen=200)
        self._writer = SummaryWriter(str(out / "tensorboard"), purge_step=record["steps"] + 1)
        self._bar = progress_bar(record["goal"], record["algo"], "step", progress, record["steps"], leave=True)
        self._shown: dict[str, str] = {}
        self.save()

    def __call__(self, update: Update) -> None:
        before, goal = self.record["steps"], self.record["goal"]
        self.record["steps"] = update.steps
        self._returns.extend(update.returns)

        def passed(marks: int) -> bool:
            return update.steps * marks // goal > before * marks // goal

        if passed(_LOG_POINTS):
            figures = update.figures | ({"return": fmean(self._returns)} if self._returns else {})
            for name, value in figures.items():
                self._writer.add_scalar(f"train/{name}", value, update.steps)
            self._show("return", figures.get("return"))
        self._bar.update(min(update.steps, goal) - self._bar.n)
        if passed(self.record["validations"]) and update.steps < goal:
            self.validate()
        elif time.monotonic() - self._saved > _SAVE_SECONDS:
            self.save()

    def validate(self) -> None:
        # Workers go on updating the model, so the copy that is scored is the one that is kept.
        snapshot = Checkpoint.of(self._trainer.network, {}, self._trainer.optimizer)
        score = self._validation.score(snapshot.policy(self._validation.setup.settings.device))
        self._saved = time.monotonic()
        self.record["seconds"] = seconds = round(self._saved - self._began, 1)
        self.record["curve"].append({"steps": self.record["steps"], "seconds": seconds, "score": round(score, 4)})
        self._writer.add_scalar("val/score", score, self.record["steps"])
        self._show("val", score)
        snapshot.training |= self.record
        snapshot.save(self._out / LATEST)
        keep_if_best(snapshot, self._out)

    def save(self) -> None:
        self._saved = time.monotonic()
        self.record["seconds"] = round(self._saved - self._began, 1)
        Checkpoint.of(self._trainer.network, self.record, self._trainer.optimizer).save(self._out / LATEST)

    def close(self) -> None:
        with self._bar, self._writer:
            self.save()

    def _show(self, name: str, value: float | None) -> None:
        if value is not None:
            self._shown[name] = f"{value:.1%}" if name == "val" else f"{value:.3f}"
            self._bar.set_postfix(self._shown, refresh=False)


def keep_if_best(latest: Checkpoint, out: Path) -> None:
    """Makes a checkpoint that has just scored best the run's best. A resumed run does what a kill prevented."""
    curve = latest.training["curve"]
    if not curve or curve[-1]["steps"] != latest.training["steps"]:
        return
    is_best = curve[-1]["score"] >= max(point["score"] for point in curve)
    if is_best and not ((out / BEST).exists() and Checkpoint.load(out / BEST).training["curve"] == curve):
        replace(latest, moments={}).save(out / BEST)
