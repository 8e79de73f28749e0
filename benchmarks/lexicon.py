"""Builds the lexicon of the feature set `chat-v1`. That set never changes, so this is the record of how it was made.

A word's class is its cluster among MiniLM's word embeddings. It is a name if cased BERT knows it only with a capital.
Its rarity is its rank in the training chats, each data set weighing the same.
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
from scipy.cluster.vq import kmeans2
from tokenizers import Tokenizer

from emr_gym import load_encoder, load_task
from emr_gym.features.lexicon import CLASSES, FILE, RARE, hash_of, words_of
from emr_gym.files.storage import save_arrays
from emr_gym.remote.hub import Pretrained
from emr_gym.tasks.chats.sources import SOURCES

RANKS = 120, 1000, 3000  # Where function words, common words and uncommon words end.


def vocabulary(model: str) -> set[str]:
    tokens = Tokenizer.from_file(Pretrained.find(model).file("tokenizer.json")).get_vocab()
    return {token for token in tokens if token.isascii() and token.isalpha()}


def by_use() -> list[str]:
    """By the product of their shares of each data set, so that no one set's topics lead."""
    shares: dict[str, list[float]] = {}
    for number, part in enumerate(SOURCES):
        streams = load_task("emr_gym.tasks.chats:load_budget", parts=part).streams
        counts = Counter(
            word.lower() for at in range(len(streams))[:60] for item in streams[at].items for word in words_of(item)
        )
        total = counts.total()
        for word, count in counts.items():
            shares.setdefault(word, [1e-6] * len(SOURCES))[number] += count / total
    return sorted(filter(str.isalpha, shares), key=lambda word: (-np.prod(shares[word]), word))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=FILE)
    out, used = parser.parse_args().out, by_use()[: RANKS[-1]]
    cased = vocabulary("distilbert/distilbert-base-cased-distilled-squad")
    words = sorted(vocabulary("sentence-transformers/all-MiniLM-L6-v2") | set(used))
    rarity = {word: int(np.searchsorted(RANKS, rank, "right")) for rank, word in enumerate(used)}
    vectors = np.asarray(load_encoder("static-whole").encode(words), float)
    arrays = {
        "hashes": np.array(list(map(hash_of, words)), np.uint32),
        "word_class": kmeans2(vectors, CLASSES, iter=20, minit="points", rng=0)[1].astype(np.uint8),
        "rarity": np.array([rarity.get(word, RARE) for word in words], np.uint8),
        "is_name": np.array(
            [word.title() in cased and word not in cased and rarity.get(word, RARE) > 1 for word in words]
        ),
    }
    save_arrays(out, "lexicon", 1, arrays, {})
    print(f"{len(words):,} words, of which {arrays['is_name'].sum():,} are names")


if __name__ == "__main__":
    main()
