"""A memory that holds every stream whole evicts nothing, so it can neither teach a policy nor tell two apart."""

from emr_gym import Setup


def too_roomy(setup: Setup, memory_size: int) -> str | None:
    """A sentence that says so, with the remedy. None if any stream is too long for the memory."""
    longest = 0
    for index in range(len(setup.episodes)):
        episode = setup.episodes[index]
        size = episode.length if episode.costs is None else int(episode.costs.sum())
        if episode.length > memory_size or size > (setup.budget or memory_size):
            return None
        longest = max(longest, size)
    flag, room = ("--budget", setup.budget) if setup.budget else ("--memory-size", memory_size)
    return (
        f"Every stream of the split {setup.task.split!r} fits in the memory whole, so nothing is evicted: the longest "
        f"takes {longest:,} of {room:,}. Give a smaller {flag}, such as {max(longest // 4, 1)}."
    )
