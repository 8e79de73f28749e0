"""The trainers, and the run that surrounds them with checkpoints, validation and logs."""
