"""Simulated worlds: people move between rooms and carry things, a sentence at a time."""
