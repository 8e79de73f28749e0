"""A memory for use outside Gymnasium: in slots, or under a budget."""

from emr_agents.applications.online.memory import VERSION, Item, OnlineMemory, Recall

__all__ = ["VERSION", "Item", "OnlineMemory", "Recall"]
