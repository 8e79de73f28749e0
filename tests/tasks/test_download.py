"""The real hub client, against a server on the loopback address."""

import hashlib
import json
import os
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pytest
from commandline import EMR, run
from triviaqa_files import write_parquet

from emr_gym import load_solver
from emr_gym.tasks.triviaqa.fetching import REVISION as COMMIT

pytestmark = pytest.mark.slow


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        files, path = self.server.files, unquote(urlsplit(self.path).path)
        assert COMMIT in path or "trivia_qa" not in path, "The revision is pinned."
        if "/tree/" in path:
            entries = [
                {"type": "file", "path": name, "size": len(data), "oid": "1" * 40} for name, data in files.items()
            ]
            body = json.dumps(entries).encode()
        elif path.startswith("/api/"):
            siblings = [{"rfilename": name} for name in files]
            body = json.dumps({"id": "mandarjoshi/trivia_qa", "sha": COMMIT, "siblings": siblings}).encode()
        else:
            body = files[path.partition(f"/{COMMIT}/")[2]]
        self.send_response(200)
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path):
    source = write_parquet(write_parquet(tmp_path / "source", "train"), "validation", 1)
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.files = {path.relative_to(source).as_posix(): path.read_bytes() for path in source.glob("*/*")}
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def emr_at(port, tmp_path, *arguments):
    settings = {
        "HF_ENDPOINT": f"http://127.0.0.1:{port}",
        "HF_HOME": tmp_path / "hf",
        "EMR_GYM_CACHE": tmp_path / "cache",
    }
    return run(*EMR, *arguments, env=os.environ | {name: str(value) for name, value in settings.items()})


BENCHMARK = (
    "benchmark",
    "StreamingQA-TriviaQA-v0",
    "--split",
    "dev",
    "--score",
    "evidence",
    "--encoder",
    "toys:Letters",
)


def test_download_true_fetches_and_nothing_else_does(hub, tmp_path):
    assert "emr download triviaqa" in emr_at(hub.server_port, tmp_path, *BENCHMARK).err
    fetched = emr_at(hub.server_port, tmp_path, *BENCHMARK, "--env-arg", "download=true")
    assert ": 3 questions, 2 streams" in fetched.out
    assert "100%" in fetched.err


def test_a_broken_download_never_passes_for_whole_and_the_next_succeeds(hub, tmp_path):
    whole = dict(hub.files)
    hub.files[min(whole)] = whole[min(whole)][:-100]
    broken = emr_at(hub.server_port, tmp_path, "download", "triviaqa")
    assert (broken.status, "Traceback" in broken.err) == (1, False)
    assert "The download is not whole" in broken.err
    assert "emr download triviaqa" in emr_at(hub.server_port, tmp_path, *BENCHMARK).err
    hub.files = whole
    assert emr_at(hub.server_port, tmp_path, "download", "triviaqa").out.strip() == str(
        tmp_path / "cache/data/triviaqa"
    )
    assert ": 3 questions" in emr_at(hub.server_port, tmp_path, *BENCHMARK).out


def test_an_unreachable_hub_is_one_clear_error(tmp_path):
    commands = [("download", "triviaqa"), ("benchmark", "StreamingQA-TriviaQA-v0")]
    with socket.socket() as closed, ThreadPoolExecutor() as pool:  # Each waits long between its tries.
        closed.bind(("127.0.0.1", 0))
        outcomes = list(pool.map(lambda command: emr_at(closed.getsockname()[1], tmp_path, *command), commands))
    for outcome in outcomes:
        assert (outcome.status, "Traceback" in outcome.err) == (1, False)
        assert "Check the name and the connection" in outcome.err


def test_a_cached_model_loads_quietly_and_without_the_hub(hub, tmp_path):
    load_solver("distilbert")
    (tmp_path / "notes.txt").write_text("Ada wrote the letter.")
    hub.RequestHandlerClass = lambda *request: asked.append(request)
    asked, command = [], ("ask", tmp_path / "notes.txt", "Who wrote it?", "--budget", 50, "--solver", "distilbert")
    outcome = run(*EMR, *command, env=os.environ | {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}"})
    assert (outcome.out.split()[0], asked, "Loading" in outcome.err) == ("Ada", [], False)
