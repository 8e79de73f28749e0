"""`emr train-solver`."""

from argparse import Namespace
from typing import Any

from emr_agents.cli.options import add_pairs, command, count, given


def add_to(commands: Any) -> None:
    parser = command(commands, "train-solver", "Train a memory network on data in bAbI's format.", run)
    add = parser.add_argument
    add("envs", nargs="+", metavar="ENV_ID", help="one or more simulated worlds, trained on together")
    add("--model", choices=["memn2n", "memnn"], default="memn2n", help="default: memn2n")
    add("--out", required=True, metavar="FILE", help="the weights, to pass as --solver")
    add("--updates", type=count, help="default: 20,000 for memn2n and 2,000 for memnn")
    add("--seed", type=int, default=0, help="default: 0")
    add("--data-dir", help="the data set's folder")
    add_pairs(parser, "--env-arg", "an option of the task, such as task=3")
    add_pairs(parser, "--set", "width; for memnn also hops, time and match")


def run(options: Namespace) -> None:
    from emr_agents.solver_training import train_solver

    arguments = dict(options.env_arg) | given(options, "data_dir", "model", "updates", "seed")
    accuracies = train_solver(options.envs, options.out, options=dict(options.set), **arguments)
    for name, accuracy in accuracies.items():
        print(f"{name}: {accuracy:.1f}% on val, with the whole story in memory")
    print(f"saved in {options.out}")
