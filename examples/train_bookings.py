"""Stable-Baselines3's PPO learns what to keep of customers' bookings. First run `emr download sgd`."""

import sys

from stable_baselines3 import PPO

from emr_agents import benchmark, format_report
from emr_agents.sb3 import EMRPolicy, ItemBuffer, StreamingQAVecEnv

steps = int(sys.argv[1]) if len(sys.argv) > 1 else 300_000
# "loss" charges each eviction at once with the evidence that it loses, so nothing needs discounting.
envs = StreamingQAVecEnv("BudgetQA-SGD-v0", num_envs=64, score="evidence", reward="loss")
settings = {"n_steps": 16, "batch_size": 256, "n_epochs": 1, "gamma": 0, "ent_coef": 0.01, "seed": 0}
model = PPO(EMRPolicy, envs, lambda left: 5e-3 * max(left, 0), rollout_buffer_class=ItemBuffer, **settings).learn(steps)

print(format_report(benchmark("BudgetQA-SGD-v0", ["fifo", "specifics", "settled", model], score="evidence")))
