"""What is known of an item beside its encoding: its features and its cost."""
