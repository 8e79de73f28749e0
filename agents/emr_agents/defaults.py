"""What training does unless it is told. This one table serves `emr train`, the trainers' classes and RL Zoo."""

from typing import Any

_LONG = "text", "video", "budget", "bookings"
_PPO = "ppo", "maskable-ppo", "recurrent-ppo"

# Where a row's conditions hold, its values replace those above. A condition may be on one of those values.
# `kind` is the task's. `slow` says that the solver is a transformers model, and `chosen` that the user chose it.
TABLE: list[tuple[dict[str, Any], dict[str, Any]]] = [
    ({}, {"algo": "ppo", "network": "transformer", "score": "solver", "reward": "delta", "steps": 2_000_000}),
    ({"kind": "budget"}, {"network": "salience", "steps": 500_000}),
    # One answer of a slow solver takes as long as thousands of steps.
    ({"slow": True, "chosen": False}, {"score": "evidence"}),
    ({"kind": "drill", "chosen": False}, {"score": "evidence", "steps": 200_000}),
    ({"graded": True}, {"score": "evidence"}),
    ({"slow": True, "score": "solver"}, {"reward": "sparse", "max_questions": 4, "steps": 200_000}),
    ({"kind": ("bookings", "drill"), "score": "evidence"}, {"reward": "loss"}),
    ({"kind": "bookings", "score": "evidence"}, {"steps": 1_000_000}),
    ({"kind": "video"}, {"steps": 200_000}),
    ({"algo": "imitation"}, {"reward": "sparse"}),  # It is never looked at, and costs least.
    ({"network": "bigru"}, {"layers": 1}),
    # Many slots, and few rewards to fit a large network to.
    ({"kind": _LONG}, {"layers": 1, "entropy": 0.01, "rollout": 8}),
    ({"network": "salience"}, {"layers": 2, "learning_rate": 1e-2}),
    # An observation has hundreds of slots.
    ({"kind": "budget"}, {"envs": 8, "batch_size": 128}),
    ({"kind": "budget", "network": "salience"}, {"envs": 32}),
    ({"kind": ("bookings", "drill")}, {"layers": 1, "heads": 2, "rollout": 4, "learning_rate": 5e-3, "entropy": 0.01}),
    ({"kind": ("bookings", "drill"), "network": "salience"}, {"layers": 2, "learning_rate": 1e-2}),
    ({"kind": "drill"}, {"entropy": 0.1}),  # With less, a network settles on judging items alone.
    ({"kind": ("text", "budget")}, {"heads": 2}),
    # Few evictions lose anything, so few decisions have much to teach.
    ({"algo": "a3c", "reward": "loss"}, {"gradient_share": 0.25}),
    (
        {"algo": "a3c", "kind": "budget", "network": "transformer", "reward": "delta"},
        {"gradient_share": 0.125, "rollout": 16},
    ),
    # With every question at the end, an eviction's whole cost is paid at once.
    ({"kind": _LONG, "reward": "delta"}, {"gamma": 0.1}),
    ({"reward": "loss"}, {"gamma": 0.0}),
    ({"reward": "sparse"}, {"gamma": 1.0}),
    ({"algo": _PPO}, {"rollout": 64}),
    # A step paid by evidence costs less than learning from it again.
    ({"algo": _PPO, "kind": ("text", "budget"), "reward": "delta"}, {"epochs": 1, "batch_size": 256}),
    ({"algo": _PPO, "kind": "drill"}, {"epochs": 1, "batch_size": 256, "rollout": 16}),
    ({"algo": "a3c"}, {"workers": 2}),
    ({"grouped": True, "kind": "world"}, {"group": 8}),
    ({"algo": "reinforce", "reward": "delta"}, {"immediate": True}),
    # On video each step costs a call of the solver, so a trainer that learns from a step once updates often.
    ({"algo": ("a2c", "a3c", "reinforce"), "kind": "video"}, {"envs": 32, "rollout": 4, "learning_rate": 3e-3}),
    ({"algo": "imitation"}, {"rollout": 4, "learning_rate": 3e-3}),
    ({"algo": "imitation", "kind": "budget"}, {"envs": 8, "learning_rate": 3e-2}),
]


def defaults(**facts: Any) -> dict[str, Any]:
    """The table's values for these facts, which they include. A fact of None is left to the table."""
    facts = {name: fact for name, fact in facts.items() if fact is not None}
    values = dict(facts)
    for conditions, row in TABLE:
        if all(values.get(name) in (met if isinstance(met, tuple) else [met]) for name, met in conditions.items()):
            values |= row | facts
    return values
