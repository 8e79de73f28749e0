"""Two ranks under torchrun, on the loopback address."""

import json
import socket
import sys

import pytest
from commandline import run

pytestmark = pytest.mark.slow
SCRIPT = """
import json, os, sys, pathlib, toys, emr_agents
from emr_agents.training import run

out, make, trainers = pathlib.Path(sys.argv[2]), run._trainer, []
run._trainer = lambda *arguments: trainers.append(make(*arguments)) or trainers[-1]
settings = {"width": 16, "layers": 1, "envs": 8, "rollout": 6, "learning_rate": 5e-3}
options = {"algo": sys.argv[1], "reward": sys.argv[3], "steps": 7680, "hyperparameters": settings}
record = emr_agents.train(toys.NEEDLES, out / "run", **options)
weights = [parameter.sum().item() for parameter in trainers[0].network.parameters()]
(out / os.environ["RANK"]).write_text(json.dumps([weights, record]))
"""


def torchrun(*arguments):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    address = ("--master-addr", "127.0.0.1", "--master-port", port)
    outcome = run(
        "env",
        "GLOO_SOCKET_IFNAME=lo",
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node",
        2,
        *address,
        *arguments,
    )
    assert outcome.status == 0, outcome.err
    return outcome.out


@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
class TestTwoRanks:
    @pytest.mark.parametrize(("algo", "reward"), [("ppo", "delta"), ("reinforce", "sparse")])
    def test_they_learn_one_model_and_count_their_steps_together(self, tmp_path, algo, reward):
        (tmp_path / "script.py").write_text(SCRIPT)
        torchrun(tmp_path / "script.py", algo, tmp_path, reward)
        (first, record), (second, _) = (json.loads((tmp_path / rank).read_text()) for rank in "01")
        assert first == second
        assert (record["ranks"], record["steps"]) == (2, 7680)
        assert record["curve"][-1]["score"] > 0.9

    def test_the_same_command_runs_and_reports_once(self, tmp_path):
        out = torchrun(
            "-m", "emr_agents", "train", "StreamingQA-bAbI-v0", "--algo", "a3c", "--steps", 2048, "--out", tmp_path
        )
        assert out.count("2,048 steps") == 1
