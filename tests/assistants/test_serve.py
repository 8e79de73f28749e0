"""`emr serve`, through OpenEnv's own client."""

import asyncio
import http.client
import json
import re
import socket
import subprocess
import time
from pathlib import Path

import gymnasium as gym
import psutil
import pytest
from commandline import EMR, emr
from openenv.core import GenericEnvClient
from starlette.testclient import TestClient

from emr_agents.serving.guard import for_own_hosts
from emr_agents.serving.session import make_app
from emr_gym.errors import DataError

ID = "BudgetQA-FairytaleQA-v0"
ARGUMENTS = {"split": "sample", "score": "evidence", "budget": 60}


@pytest.fixture(scope="module")
def url():
    options = [f"--{name}={value}" for name, value in (ARGUMENTS | {"port": 0, "max-clients": 2}).items()]
    options += ["--allow-host", "lab.test"]
    with subprocess.Popen([*EMR, "serve", ID, *options], stderr=subprocess.PIPE, text=True) as process:
        try:
            line = next(line for line in process.stderr if "serving on" in line)
            assert [
                each.laddr.ip for each in psutil.Process(process.pid).net_connections() if each.status == "LISTEN"
            ] == ["127.0.0.1"]
            yield line.split()[-1]
        finally:
            process.kill()


def connected(url):
    """The server frees a place a moment after its client has gone."""
    deadline = time.monotonic() + 20
    while True:
        client = GenericEnvClient(url).sync()
        try:
            client.connect()
            client.state()
        except Exception:
            client.close()
            assert time.monotonic() < deadline
        else:
            return client


@pytest.mark.slow
def test_two_clients_each_play_the_episode_that_gymnasium_gives_and_a_third_is_refused(url):
    with connected(url) as first, connected(url) as second:
        with pytest.raises(Exception, match=r"(?i)capacity|closed|1000"), GenericEnvClient(url).sync() as third:
            third.reset()
        games = []
        for index, client in enumerate([first, second]):
            env = gym.make(ID, **ARGUMENTS).unwrapped
            env.reset(options={"index": index})
            games.append([client, env, client.reset(index=index), index])
        while playing := [game for game in games if not game[2].done]:
            for game in playing:
                client, env, shown, drops = game
                texts = [candidate["text"] for candidate in shown.observation["candidates"]]
                assert texts == list(filter(None, env.candidates()))
                assert f"\n0: {texts[0]}\n" in shown.observation["prompt"]
                hidden = [question.text for question in env.task.streams[drops].questions]
                assert not any(question in str([shown, client.state()]) for question in hidden)
                game[2] = client.step({"evict": (len(texts) - 1) * drops})
                assert (game[2].reward, game[2].done) == env.step(env.memory_size * drops)[1:3]
        for _, env, shown, _ in games:
            marks = [(each["question"], each["score"]) for each in shown.observation["questions"]]
            assert marks == [(asked.question.text, asked.score) for asked in env.transcript()] != []


def test_a_wrong_call_is_named_and_the_episode_goes_on(url):
    with connected(url) as client:
        with pytest.raises(RuntimeError, match="Call reset"):
            client.step({"evict": 0})
        client.reset(seed=0)
        for action, complaint in [(99, "evict must be from 0 to"), (-1, "(?i)invalid"), ("a", "(?i)invalid")]:
            with pytest.raises(RuntimeError, match=complaint):
                client.step({"evict": action})
        client.step({"evict": 0})
        assert client.state()["step_count"] == 1


def test_the_client_of_the_docs(url, capsys):
    page = (Path(__file__).parents[2] / "docs/training.md").read_text("utf-8")
    with connected(url):
        pass
    exec(re.search(r"(?s)```python\n(.*?)```", page)[1].replace("http://127.0.0.1:8000", url), {})
    assert "'question': 'W" in capsys.readouterr().out


UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "A" * 22 + "==",
}


@pytest.mark.parametrize(
    ("headers", "is_welcome"),
    [
        ({}, True),
        ({"Host": "localhost:{port}", "Origin": "http://localhost:{port}"}, True),
        ({"Host": "LAB.test:{port}"}, True),
        ({"Host": "lab.test", "Origin": "https://lab.test"}, True),
        ({"Host": "other.test:{port}"}, False),
        ({"Host": "other.test:{port}", "Origin": "http://other.test:{port}"}, False),
        ({"Host": "localhost.other.test"}, False),
        ({"Host": "[::1"}, False),
        ({"Origin": "http://other.test"}, False),
        ({"Origin": "http://127.0.0.1:1"}, False),
        ({"Origin": "null"}, False),
    ],
)
def test_a_foreign_host_or_origin_is_refused(url, headers, is_welcome):
    """Only the headers vary: each connection is to this test's own server."""
    port = int(url.rpartition(":")[2])
    headers = {name: value.format(port=port) for name, value in headers.items()}
    statuses = []
    for path, further in [("/schema", {}), ("/ws", UPGRADE)]:
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=20)
        connection.request("GET", path, headers=headers | further)
        statuses.append(connection.getresponse().status)
        connection.close()
    assert statuses == ([200, 101] if is_welcome else [403, 403])


def test_a_server_on_all_addresses_answers_to_the_one_that_it_was_reached_at():
    app = for_own_hosts(make_app("toys:needles", 1, {}), "0.0.0.0", [])
    client = TestClient(app, "http://192.0.2.7:8000")  # It calls the app, and opens no socket.
    assert client.get("/schema").status_code == 200
    assert client.get("/schema", headers={"Host": "192.0.2.8:8000"}).status_code == 403


def test_a_fault_of_the_servers_files_is_told_to_its_owner_alone(tmp_path, capsys):
    class Broken:
        def encode(self, items):
            if items != [""]:
                raise DataError(f"{tmp_path}/vectors is damaged.")
            return [[0.0]]

    client = TestClient(make_app("toys:needles", 1, {"encoder": Broken()}), raise_server_exceptions=False)
    with client.websocket_connect("/ws") as socket:
        socket.send_json({"type": "reset"})
        replies = [socket.receive_text(), client.post("/reset", json={}).text]
    assert all("cannot play this stream" in reply and str(tmp_path) not in reply for reply in replies)
    assert f"{tmp_path}/vectors is damaged" in capsys.readouterr().err


def test_a_port_that_is_taken(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, _, err = emr(capsys, "serve", "toys:needles", "--port", taken.getsockname()[1])
    assert (status, "Cannot listen on 127.0.0.1" in err) == (1, True)


def test_a_wrong_call_over_http_is_named():
    client = TestClient(make_app("toys:needles", 1, {}), raise_server_exceptions=False)
    replies = client.post("/step", json={"action": {"evict": 0}}), client.post("/reset", json={"index": 999})
    assert [reply.status_code for reply in replies] == [400, 400]
    assert ("WebSocket" in replies[0].text, "index must be" in replies[1].text) == (True, True)
    assert client.post("/reset", json={"index": 0}).status_code == 200


def test_a_client_that_drops_while_it_waits_raises_nothing_and_frees_its_place():
    app, tried = make_app("toys:needles", 1, {}), []

    async def drop():
        reset = {"type": "websocket.receive", "text": json.dumps({"type": "reset"})}
        events = iter([{"type": "websocket.connect"}, reset, {"type": "websocket.disconnect", "code": 1006}])

        async def receive():
            return next(events)

        async def send(message):  # As uvicorn does once the client has gone.
            if message["type"] == "websocket.send":
                tried.append(json.loads(message["text"])["type"])
                raise OSError

        await app({"type": "websocket", "path": "/ws", "headers": [], "query_string": b""}, receive, send)

    for _ in range(2):
        asyncio.run(drop())
    assert tried == ["observation"] * 2
