"""The import paths of earlier releases, for both packages. Nothing else in the project uses them."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

_ROOMS = {
    "data": "frames proofs streams task",
    "features": "costs",
    "files": "answer_store storage",
    "remote": "chat_api hub",
    "runtime": "plugins progress versions",
    "text": "messages metrics sentences",
}
_WORDS = "MAX_ITEM_WORDS SHUFFLES T counted into_items normalize plain printable shuffled split_words word_spans"
_BUDGETED = "custom fairytaleqa locomo memora mixture squad triviaqa"

# A module or a package, and where it is now.
MOVED = {
    "emr_agents.catalog": "emr_agents.policies.catalog",
    "emr_agents.checkpoints": "emr_agents.policies.checkpoints",
    "emr_agents.cli": "emr_agents.applications.cli",
    "emr_agents.envs": "emr_gym.envs.registry",
    "emr_agents.evaluation.testbed": "emr_agents.evaluation.evaluator",
    "emr_agents.networks.policy": "emr_agents.policies.network",
    "emr_agents.online": "emr_agents.applications.online",
    "emr_agents.policy": "emr_agents.policies.base",
    "emr_agents.preparing": "emr_agents.applications.preparing",
    "emr_agents.progress": "emr_gym.runtime.progress",
    "emr_agents.replay": "emr_agents.applications.replay",
    "emr_agents.rules": "emr_agents.policies.rules",
    "emr_agents.sb3.archives": "emr_agents.policies.archives",
    "emr_agents.sb3.trainer": "emr_agents.training.sb3",
    "emr_agents.solver_training": "emr_agents.applications.solver_training",
    "emr_agents.training.actor": "emr_agents.training.a3c",
    "emr_agents.training.hyperparameters": "emr_agents.hyperparameters",
    "emr_agents.training.learner": "emr_agents.training.model",
    "emr_agents.training.objectives": "emr_agents.training.a3c",
    "emr_agents.versions": "emr_gym.runtime.versions",
    "emr_agents.video": "emr_agents.applications.video",
    "emr_gym.core.exam": "emr_gym.core.schedule",
    "emr_gym.core.features": "emr_gym.features.legacy",
    "emr_gym.core.feed": "emr_gym.envs.rolling",
    "emr_gym.core.library": "emr_gym.core.episodes",
    "emr_gym.solvers.journal": "emr_gym.solvers.caching",
    "emr_gym.solvers.memory_networks": "emr_gym.models.memory_networks",
    "emr_gym.solvers.multi_stream": "emr_gym.models.multi_stream",
    "emr_gym.solvers.vocabulary": "emr_gym.models.vocabulary",
    "emr_gym.solvers.weights": "emr_gym.models.weights",
    "emr_gym.core.scores": "emr_gym.core.marking",
    **{f"emr_gym.{name}": f"emr_gym.{room}.{name}" for room, names in _ROOMS.items() for name in names.split()},
}

# For each of today's modules, the names that it had: "module" if one has moved, and ":name" if it was renamed.
RENAMED = {
    "emr_gym.core.episodes": {"Library": ":EpisodeCache"},
    "emr_gym.core.evidence": {"AnswerFinder": "emr_gym.data.proofs"},
    "emr_gym.core.schedule": {"Exam": ":QuestionSchedule", "Sitting": ":Attempt"},
    "emr_gym.core.marking": {"Scorer": ":Marker"},
    "emr_gym.encoders": {"View": ":Vectorizer"},
    "emr_gym.envs.registry": {"EnvAccess": "emr_agents.policies.access"},
    "emr_gym.envs.rolling": {"Feed": ":RollingMemory"},
    "emr_gym.envs.settings": {
        "Dataset": "emr_gym.envs.loading",
        "Setup": "emr_gym.envs.setup",
        "load_task": "emr_gym.envs.loading:load_dataset",
        "observation_space": "emr_gym.envs.spaces",
    },
    "emr_gym.solvers.generator": {"generates": "emr_gym.solvers"},
    "emr_gym.data.streams": {"Task": "emr_gym.data.task"},
    "emr_gym.text": dict.fromkeys(_WORDS.split(), "emr_gym.text.words"),
    **{f"emr_gym.tasks.{name}": {"load_whole": ":load_budget"} for name in _BUDGETED.split()},
    "emr_agents.training.model": {
        "Callback": "emr_agents.training.trainers",
        "Learner": "emr_agents.training.a3c",
        "labels_seen": "emr_agents.training.trainers",
    },
    "emr_agents.hyperparameters": {
        "ALGORITHMS": "emr_agents.training.trainers",
        "choose": "emr_agents.training.trainers:choose_settings",
    },
    "emr_gym.models.memory_networks.hashing": {"Store": ":HashedMemory"},
    "emr_agents.evaluation.benchmark": {"policy_name": "emr_agents.evaluation.methods"},
    "emr_agents.evaluation.evaluator": {"Testbed": ":Evaluator", "Kept": ":Snapshot"},
    "emr_agents.policies.checkpoints": dict.fromkeys(["BEST", "LATEST"], "emr_agents.policies.files"),
    "emr_agents.applications.online": {"BudgetMemory": ":OnlineMemory"},
    "emr_agents.networks": {"NetworkPolicy": "emr_agents.policies.network"},
}


def old_attribute(module: str, name: str) -> Any:
    """What `module.name` was, if it was anything."""
    if f"{module}.{name}" in MOVED:
        return import_module(f"{module}.{name}")
    if name not in RENAMED.get(module, ()):
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    home, _, new_name = RENAMED[module][name].partition(":")
    return resolve_name(f"{home or module}:{new_name or name}")


class _Alias(Loader):
    """An old path gives the very module that the new one does."""

    def __init__(self, target: str) -> None:
        self._target = target

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(self._target)


class _WithOldNames(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        vars(module)["__getattr__"] = lambda name: old_attribute(module.__name__, name)


class _Finder(MetaPathFinder):
    _changed = frozenset(RENAMED).union(old.rpartition(".")[0] for old in MOVED)

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if not name.startswith(("emr_gym.", "emr_agents.")):
            return None
        for old, new in MOVED.items():
            if f"{name}.".startswith(f"{old}."):
                return ModuleSpec(name, _Alias(new + name.removeprefix(old)))
        spec = PathFinder.find_spec(name, path) if name in self._changed else None
        if spec and spec.origin:
            spec.loader = _WithOldNames(name, spec.origin)
        return spec


sys.meta_path.insert(0, _Finder())
