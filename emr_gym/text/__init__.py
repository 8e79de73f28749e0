"""Text: its words and sentences, chat messages, and how an answer is marked."""
