"""What a task is made of: streams of items, their questions, and the proofs of those."""
