"""The rules of the game, written once over a batch of episodes. Only the environments import them."""
