"""The process around the library: the user's own modules, progress bars and versions."""
