"""Make an environment and step it with a rule of your own."""

import gymnasium as gym

import emr_gym

gym.register_envs(emr_gym)

env = gym.make("StreamingQA-TriviaQA-v0", render_mode="ansi")
names = env.unwrapped.feature_names.index("new_names")

observation, info = env.reset(seed=0)
terminated = False
while not terminated:
    action = observation["features"][:, names].argmin()  # Evict the item that brought the fewest new names.
    observation, reward, terminated, truncated, info = env.step(action)

print(env.render())
for asked in env.unwrapped.transcript():
    print(f"{asked.question.text} -> {asked.answer} (F1 {asked.score:.2f})")
print(f"Mean F1: {info['score']:.2f}")
