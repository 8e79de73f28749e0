import numpy as np
import pytest
from toys import Letters, stream_of, task_of

from emr_gym import StreamingQAEnv, load_encoder
from emr_gym.data.streams import LazyStreams
from emr_gym.data.task import Task

TEXTS = [
    "The king and queen ruled the kingdom",
    "A monarch reigned over his empire",
    "Protons and electrons form atoms",
]


@pytest.mark.parametrize(("name", "width"), [("static", 64), ("sentence-transformers/all-MiniLM-L6-v2", 384)])
def test_real_encoders_put_like_with_like_whatever_the_batch(name, width):
    encoder = load_encoder(name)
    vectors = encoder.encode(TEXTS)
    assert vectors.shape == (3, width)
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2] + 0.2
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(encoder.encode(TEXTS[2:])[0], vectors[2], atol=1e-5)


class Cached(Letters):
    cache_key = "letters-1"

    def __init__(self):
        self.encoded = 0

    def encode(self, items):
        self.encoded += sum(map(bool, items))
        return super().encode(items)


@pytest.fixture
def cache(monkeypatch, tmp_path):
    monkeypatch.setenv("EMR_GYM_CACHE", str(tmp_path))
    return tmp_path


def first_memory(stream, encoder):
    return StreamingQAEnv(task_of(stream), encoder=encoder).reset()[0]["memory"].tolist()


def test_the_disk_cache_serves_the_same_text_and_only_that(cache):
    encoders = [Cached(), Cached(), Cached()]
    memories = [first_memory(stream_of(n, (0, None)), each) for n, each in zip((5, 5, 6), encoders, strict=True)]
    assert [encoder.encoded for encoder in encoders] == [5, 0, 6]
    assert memories[0] == memories[1]


@pytest.mark.parametrize("keep", [0, 20, -4])
def test_a_cut_off_cache_file_is_made_again(cache, keep):
    expected = first_memory(stream_of(5, (0, None)), Cached())
    [file] = [path for path in cache.rglob("*") if path.is_file()]
    file.write_bytes(file.read_bytes()[:keep])
    assert first_memory(stream_of(5, (0, None)), Cached()) == expected


def test_reset_reads_one_stream_of_a_large_task():
    read = []

    def load(index):
        read.append(index)
        return stream_of(4, (0, None))

    _, info = StreamingQAEnv(Task(LazyStreams(10**6, load)), encoder=Letters(), score="evidence").reset()
    assert read == [info["index"]]
