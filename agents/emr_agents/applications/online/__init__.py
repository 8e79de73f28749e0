"""Memories for use outside Gymnasium: of running text, and of a chat."""

from emr_agents.applications.online.chat_memory import ChatMemory
from emr_agents.applications.online.memory import VERSION, Item, OnlineMemory, Recall
from emr_agents.applications.online.notes import Note

__all__ = ["VERSION", "ChatMemory", "Item", "Note", "OnlineMemory", "Recall"]
