"""Gymnasium environments for learning what to remember. Importing this package registers them."""

import gymnasium

from emr_gym import aliases  # noqa: F401  It must come before the modules whose old names it serves.
from emr_gym.core.schedule import Asked
from emr_gym.encoders import Encoder, load_encoder
from emr_gym.envs.registry import load_task, make_setup, make_vector
from emr_gym.envs.setup import Setup
from emr_gym.envs.single import StreamingQAEnv
from emr_gym.envs.vector import StreamingQAVectorEnv
from emr_gym.errors import EmrGymError
from emr_gym.sentences import Turn
from emr_gym.solvers import Answer, Solver, load_solver
from emr_gym.streams import Question, Stream, Streams
from emr_gym.task import Task
from emr_gym.tasks import ENVIRONMENTS

__version__ = "0.3.0"
__all__ = [
    "Answer",
    "Asked",
    "EmrGymError",
    "Encoder",
    "Question",
    "Setup",
    "Solver",
    "Stream",
    "StreamingQAEnv",
    "StreamingQAVectorEnv",
    "Streams",
    "Task",
    "Turn",
    "load_encoder",
    "load_solver",
    "load_task",
    "make_setup",
    "make_vector",
]

for _id, _entry in ENVIRONMENTS.items():
    gymnasium.register(
        _id,
        entry_point="emr_gym:StreamingQAEnv",
        vector_entry_point="emr_gym:StreamingQAVectorEnv",
        kwargs={"dataset": _entry.loader},
        order_enforce=False,  # The environment checks this itself, and after the end too.
    )
