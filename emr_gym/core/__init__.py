"""The rules of the game, written once over a batch of episodes. Internal: use the environments."""
