"""Train the EMR-Transformer with Stable-Baselines3's PPO, and compare it with FIFO. Usage: train_sb3.py [STEPS]"""

import sys

from stable_baselines3 import PPO

from emr_agents import benchmark, format_report
from emr_agents.sb3 import EMRPolicy, StreamingQAVecEnv

ENV_ID = "StreamingQA-TriviaQA-v0"
steps = int(sys.argv[1]) if len(sys.argv) > 1 else 200_000

# Evidence needs no reader, and "delta" pays at the step that keeps or loses an answer.
envs = StreamingQAVecEnv(ENV_ID, num_envs=32, score="evidence", reward="delta")
network = {"network": "transformer", "width": 32, "layers": 1}
model = PPO(EMRPolicy, envs, policy_kwargs=network, n_steps=64, batch_size=512, n_epochs=2, gamma=0.1, seed=0)
model.learn(steps)
model.save("ppo_triviaqa.zip")

print(format_report(benchmark(ENV_ID, ["fifo", "ppo_triviaqa.zip"], score="evidence")))
