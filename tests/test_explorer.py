"""The explorer's Python side: histories, requests and the server's guards."""

import socket
import tracemalloc
from math import inf

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from starlette.testclient import TestClient
from typer.testing import CliRunner

import mdpkit as mk
from mdpkit.cli.app import app
from mdpkit.explorer import history, server, walks
from mdpkit.explorer.catalogue import describe
from mdpkit.explorer.export import export_html
from mdpkit.explorer.methods import SOLVERS, history_for
from mdpkit.explorer.packets import pack, unpack
from mdpkit.explorer.runs import Run, StaleError
from mdpkit.explorer.service import MOST_REQUEST_BYTES, Service
from mdpkit.explorer.solving import Solving
from mdpkit.explorer.sums import outcome_table
from mdpkit.explorer.worlds import read_world
from mdpkit.formats import toml_world
from mdpkit.learning import LEARNERS

CLASSIC = mk.example("classic")
TERRAIN = {"I": "slip:0.7", "W": "wind:up:2", "O": "one-way:left", "P": "-9 portal:U"}
PACKET = {"content-type": "application/octet-stream"}


def open_field(side, **changes):
    rewards = np.full((side, side), -1.0)
    return mk.GridWorld(rewards, terminals=[(0, 0)], slip=0.2, discount=0.99).replace(**changes)


def solving(world, ticket=1, method="value", page="one"):
    lanes = [{"method": method, "discount": world.discount, "theta": 1e-9}]
    world = describe(world, "a world")
    asking = {"ask": "solve", "page": page, "ticket": ticket}
    return asking | {"world": world, "lanes": lanes, "pin": inf}


@pytest.fixture
def ask():
    service = Service(CLASSIC, "classic")
    return lambda request, **more: unpack(service.answer(pack(request | more)))


@pytest.fixture
def client():
    return TestClient(server.make_app(Service(CLASSIC, "classic")), "http://127.0.0.1:8000")


@settings(max_examples=25)
@given(st.data())
def test_a_world_survives_the_trip_to_the_page_and_back(data):
    row = st.lists(st.sampled_from([*"..#GSRIWOP", "-3"]), min_size=3, max_size=3).map(" ".join)
    world = mk.GridWorld.from_text(
        ["T . U", *data.draw(st.lists(row, max_size=3))],
        legend={"T": {"teleport": "U"}, "U": {}, "R": {"reward": 0.25}} | TERRAIN,
        discount=data.draw(st.floats(0, 1)),
        slip=data.draw(st.floats(0, 1) | st.just({"side": 0.1, "back": 0.2, "stay": 0.3})),
        step_reward=data.draw(st.floats(-5, 5)),
        moves=data.draw(st.sampled_from([4, 8])),
        reward_on=data.draw(st.sampled_from(["enter", "leave"])),
        bump_reward=-2,
        minimize=data.draw(st.booleans()),
    )
    back = read_world(unpack(pack(describe(world, ""))))
    assert (back.discount, back.minimize) == (world.discount, world.minimize)
    assert back.start == (pytest.approx(world.start) if world.start else None)
    assert (back.plain == world.plain).all()
    for state in range(len(world.states)):
        for action in range(8):
            assert back.outcomes(state, action) == world.outcomes(state, action)


@pytest.mark.parametrize("name", SOLVERS)
def test_every_picture_is_the_librarys_step(ask, name):
    reply = ask(solving(CLASSIC, method=name))
    asking = {"page": "one", "ticket": 1, "lane": 0, "view": "values", "pin": False}
    while not reply["lanes"][0]["finished"]:
        reply = ask(asking, ask="advance")
    steps = list(mk.iterate(CLASSIC, SOLVERS[name](1e-9)))
    assert reply["lanes"][0]["numbers"].tolist() == list(range(len(steps) + 1))
    for number, step in enumerate(steps, 1):
        picture = ask(asking, ask="picture", number=number)
        assert (picture["phase"], picture["bound"]) == (step.phase, step.error_bound)
        assert picture["values"].tolist() == step.values.tolist()
        assert picture["policy"].tolist() == step.policy.tolist()


def test_the_optimal_answer_stands_in_until_a_long_recording_ends(ask):
    world = open_field(110)
    (lane,) = ask(solving(world))["lanes"]
    assert not lane["finished"]
    assert lane["end"]["standIn"]
    assert lane["end"]["values"] == pytest.approx(mk.solve(world).values, abs=2e-6)


@pytest.mark.parametrize("method", [mk.ValueIteration(), mk.ModifiedPolicyIteration(sweeps=1)])
def test_a_long_history_is_thinned_but_keeps_its_ends_and_whole_rounds(method):
    world = mk.example("teleport")
    steps, recorded = list(mk.iterate(world, method)), Solving(world, method, most_frames=16)
    recorded.advance()
    numbers = [frame.number for frame in recorded.frames]
    assert len(numbers) <= 16 < len(steps)
    assert (numbers[:3], numbers[-1]) == ([0, 1, 2], len(steps))
    for frame in recorded.frames[1:]:
        assert frame.shot.solution.values.tolist() == steps[frame.number - 1].values.tolist()
        assert frame.phase != "evaluation" or frame.number + 1 in numbers


def test_a_history_stays_within_its_memory_even_when_looked_at(monkeypatch):
    monkeypatch.setattr(history, "MEMORY", 2 << 20)
    world, method = open_field(60), mk.ValueIteration()
    mk.solve(world, method).ties()  # loads the kernels
    tracemalloc.start()
    recorded = Solving(world, method)
    recorded.advance()
    for frame in recorded.frames:
        recorded.picture(frame), recorded.q_values(frame)
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert recorded.taken * world.rewards.nbytes > 2 * history.MEMORY
    assert kept < 1.1 * history.MEMORY


def test_a_newer_edit_makes_older_requests_stale(ask):
    ask(solving(CLASSIC, ticket=1))
    ask(solving(CLASSIC, ticket=3))
    assert ask(solving(CLASSIC, ticket=2)) == {"stale": True}
    assert ask({"ask": "advance", "page": "one", "ticket": 1}) == {"stale": True}
    assert "lanes" in ask(solving(CLASSIC, ticket=1, page="two"))
    assert "lanes" in ask({"ask": "advance", "page": "one", "ticket": 3})


def test_a_dropped_run_takes_no_more_steps():
    run = Run(1, CLASSIC, solving(CLASSIC)["lanes"])
    run.wanted = False
    with pytest.raises(StaleError):
        run.advance()
    assert run.lanes[0].history.taken == 0


def test_only_the_latest_pages_are_remembered(ask):
    for page in "abcde":
        ask(solving(CLASSIC, page=page))
    replies = [ask({"ask": "advance", "page": page, "ticket": 1}) for page in "abcde"]
    assert ["stale" in reply for reply in replies] == [True, False, False, False, False]


def test_walks_average_to_the_start_value_and_slip_as_often_as_they_should():
    solution, rng = mk.solve(CLASSIC), np.random.default_rng(0)
    walked = [walks.walk(CLASSIC, solution.policy, rng)["moves"] for _ in range(600)]
    assert np.mean([moves[-1]["earned"] for moves in walked]) == pytest.approx(0.780261, abs=0.03)
    slipped = [move["slipped"] for moves in walked for move in moves]
    assert np.mean(slipped) == pytest.approx(0.2, abs=0.02)


@pytest.mark.parametrize(
    ("name", "text", "shape"),
    [
        ("a.toml", toml_world.dumps(CLASSIC), (3, 4)),
        ("../../a.TXT", "S.#\n..G\n", (2, 3)),
        ("a.map", "type octile\nheight 2\nwidth 2\nmap\n@@\n@.\n", (2, 2)),
    ],
)
def test_an_upload_is_read_from_its_contents(ask, name, text, shape):
    reply = ask({"ask": "open", "name": name, "contents": np.frombuffer(text.encode(), np.uint8)})
    assert (reply["world"]["title"], read_world(reply["world"]).shape) == ("a", shape)


def test_no_path_in_a_request_is_read(ask, tmp_path):
    path = tmp_path / "private.toml"
    mk.save(CLASSIC, path)
    naming_it = np.frombuffer(f"image: {path}\n".encode(), np.uint8)
    assert "no example" in ask({"ask": "example", "name": str(path)})["error"]
    assert (
        "needs a map" in ask({"ask": "open", "name": str(path), "contents": naming_it[:0]})["error"]
    )
    assert (
        "The page opens" in ask({"ask": "open", "name": "a.yaml", "contents": naming_it})["error"]
    )


def test_a_world_past_the_limit_is_refused(ask):
    request = solving(CLASSIC)
    request["world"] |= {"height": 2000, "width": 2000}
    assert "takes up to 1,048,576 cells" in ask(request)["error"]


JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=4,
)


@settings(max_examples=150)
@given(st.data())
def test_any_broken_request_gets_a_reply(data):
    service, request = Service(CLASSIC, ""), solving(CLASSIC)
    service.answer(pack(request))
    request |= {
        "lane": 0,
        "number": inf,
        "state": 0,
        "name": "a.txt",
        "contents": None,
        "view": "q",
    }
    request["ask"] = data.draw(
        st.sampled_from(["solve", "open", "example", "picture", "read", "state", "walk"])
    )
    parts = [request, request["world"], request["world"]["settings"], request["lanes"][0]]
    part = data.draw(st.sampled_from(parts))
    part[data.draw(st.sampled_from(sorted(part)))] = data.draw(JUNK)
    assert unpack(service.answer(pack(request)))
    assert "error" in unpack(service.answer(data.draw(st.binary())))


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"origin": "http://127.0.0.1:8000"}, 200),
        ({"host": "localhost:8000", "origin": "http://localhost:8000"}, 200),
        ({"host": "other.example:8000"}, 400),
        ({"host": "localhost.other.example", "origin": "http://localhost.other.example"}, 400),
        ({"origin": "http://other.example"}, 403),
        ({"origin": "http://127.0.0.1:8001"}, 403),
        ({"origin": "null"}, 403),
    ],
)
def test_only_the_servers_own_page_is_answered(client, headers, status):
    hello = pack({"ask": "hello", "latest": False})
    assert client.post("/ask", content=hello, headers=PACKET | headers).status_code == status
    assert client.get("/", headers=headers).status_code == status


def test_the_server_refuses_forms_large_bodies_and_other_paths(client):
    assert client.post("/ask", data={"ask": "hello"}).status_code == 415
    too_long = bytes(MOST_REQUEST_BYTES + 1)
    assert client.post("/ask", content=too_long, headers=PACKET).status_code == 413
    assert client.get("/static/page.html").status_code == 404


def test_the_command_listens_on_loopback_and_names_a_port_in_use():
    with server.listen(0) as listener:
        host, port = listener.getsockname()
        result = CliRunner().invoke(app, ["explore", "--port", str(port), "--no-browser"])
    assert (listener.family, host) == (socket.AF_INET, "127.0.0.1")
    assert result.exit_code == 2
    assert f"Cannot listen on port {port}" in result.output


def test_a_restarted_server_gets_the_same_port_unless_it_is_taken(monkeypatch):
    with server.listen(0) as free:
        usual = free.getsockname()[1]
    monkeypatch.setattr(server, "USUAL_PORTS", [usual])
    with server.listen(None) as first, server.listen(None) as second:
        assert first.getsockname()[1] == usual != second.getsockname()[1]


def test_a_watched_model_is_found_again_after_a_restart_or_else_named():
    own = mk.MDP.from_table({"a": {"go": [(1, "a", 1)]}}, discount=0.5)
    for model, title, expected in [
        (mk.example("machine"), "machine", "lanes"),
        (own, "a", "error"),
    ]:
        hello = unpack(Service(model, title).answer(pack({"ask": "hello", "latest": False})))
        request = pack(solving(CLASSIC) | hello)
        assert "lanes" in unpack(Service(model, title).answer(request))
        assert expected in unpack(Service(CLASSIC, "classic").answer(request))


@pytest.mark.parametrize("name", ["machine", "savings", "blackjack", "windy"])
def test_the_table_of_outcomes_gives_the_librarys_q_values(name):
    model = mk.example(name)
    values = np.random.default_rng(0).random(len(model.states))
    table, expected = outcome_table(model, 0, len(values)), mk.q_values(model, values)
    onward = np.where(table["done"], 0, model.discount * values[table["targets"]])
    rows = np.add.reduceat(
        table["probabilities"] * (table["rewards"] + onward), table["rowStarts"][:-1]
    )
    actions, shared, numbers = table["pairs"].T
    states = np.repeat(np.arange(len(values)), np.diff(table["stateStarts"]))
    assert len(states) == np.isfinite(expected).sum()
    assert shared + rows[numbers.astype(int)] == pytest.approx(
        expected[states, actions.astype(int)]
    )


@pytest.mark.parametrize("name", LEARNERS)
def test_a_learners_episodes_are_those_of_the_library(name):
    settings = {"alpha": 0.5, "epsilon": 0.2, "episodes": 5, "steps": 30, "seed": 1}
    recorded = history_for(CLASSIC, settings | {"method": name}, scored=True)
    recorded.advance()
    learner = LEARNERS[name](epsilon=0.2, **({} if name == "monte-carlo" else {"alpha": 0.5}))
    run = mk.learn(CLASSIC, learner, episodes=5, max_steps=30, seed=1)
    picture = recorded.picture(recorded.at(inf))
    assert picture["episode"]["q"].tolist() == run.q_values.tolist()
    assert recorded.curves(recorded.frames)["loss"][1:] == pytest.approx(run.losses)
    # An exit's value is no part of the reward that the page shows.
    assert picture["episode"]["updates"][:, 2] == pytest.approx(-0.02)


def test_a_pinned_step_outlives_thinning():
    recorded = Solving(mk.example("teleport"), mk.ValueIteration(), most_frames=16)
    recorded.pinned = 37
    recorded.advance()
    assert recorded.stride > 1
    assert (recorded.at(37).number, recorded.at(39).number) == (37, 37)


def test_a_failed_export_leaves_the_old_file(tmp_path):
    path = tmp_path / "solve.html"
    path.write_text("old")
    with pytest.raises(mk.UnboundedError):
        export_html(CLASSIC.replace(discount=1, step_reward=0.1), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_the_widget_answers_its_page_and_hands_back_the_edited_world(monkeypatch):
    monkeypatch.setattr("mdpkit.explorer.widget.warm_up", lambda: None)
    widget, sent = mk.explore(CLASSIC), []
    monkeypatch.setattr(widget, "send", lambda *message: sent.append(message))
    request = memoryview(pack(solving(CLASSIC.replace(slip=0.5))))
    widget._handle_custom_msg({"id": "7"}, [request])
    ((envelope, (reply,)),) = sent
    assert (envelope, widget.world.slip) == ({"id": "7"}, 0.5)
    expected = mk.solve(widget.world).values
    assert unpack(reply)["lanes"][0]["end"]["values"] == pytest.approx(expected, abs=2e-6)
