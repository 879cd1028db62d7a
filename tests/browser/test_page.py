"""The page and the exported file in ordinary use, checked against the library's numbers."""

from itertools import islice

import gymnasium
import numpy as np
import pytest
from explorer_tabs import CLASSIC, MARKUP, SWEEPS, Tab, number, six_digits, start_values
from playwright.sync_api import Error, expect

import mdpkit as mk
from mdpkit.explorer.service import Service

# What anywidget does with a widget's script, with `answer` in place of the kernel.
NOTEBOOK = """async (script) => {
  const widget = await import(URL.createObjectURL(new Blob([script], { type: "text/javascript" })));
  const model = {
    on: (_, receive) => (model.receive = receive),
    async send(envelope, _, [request]) {
      model.receive(envelope, [new Uint8Array(await answer([...new Uint8Array(request)]))]);
    },
  };
  widget.default.render({ model, el: document.body });
}"""


def test_a_painted_and_resized_world_is_solved_and_saved_as_it_looks(tab):
    tab.explore()
    assert tab.shown("start") == start_values(CLASSIC)
    tab.enter("Columns", 5)
    tab.shape = (3, 5)
    tab.press("Reward")
    tab.drag((2, 1), (2, 3))
    tab.press("Exit")
    tab.enter("Pays", 7)
    tab.click((2, 4))
    tab.press("Start")
    tab.click((1, 1))
    world = tab.saved()
    assert world.rewards.tolist() == [
        [-0.02, -0.02, -0.02, 1, -0.02],
        [-0.02, -0.02, -0.02, -1, -0.02],
        [-0.02, -0.5, -0.5, -0.5, 7],
    ]
    assert (world.start, world.walls.sum(), world.terminals.sum()) == ((1, 1), 0, 3)
    assert tab.shown("start") == start_values(world)


def test_each_slider_solves_again_and_an_ill_posed_world_is_explained(tab):
    tab.explore()
    changes = {}
    for label, value in [("Discount", 0.8), ("Slip", 0.35), ("Step reward", 0.1)]:
        tab.field(label).fill(str(value))
        changes[label.lower().replace(" ", "_")] = value
        assert tab.shown("start") == start_values(CLASSIC.replace(**changes))
    tab.field("Theta").fill("-1")
    rough = mk.solve(CLASSIC.replace(**changes), mk.ValueIteration(theta=0.1))
    assert tab.shown("start") == six_digits(rough.start_value)
    assert rough.error_bound <= tab.shown("bound")[0] <= 1.01 * rough.error_bound
    tab.enter("Discount, exactly", 1)
    expect(tab.alert).to_contain_text("no best policy")
    tab.press("Use discount 0.99")
    best = mk.solve(CLASSIC.replace(slip=0.35, step_reward=0.1))
    assert tab.shown("optimum") == six_digits(best.start_value)
    expect(tab.alert).to_be_hidden()


def test_the_keyboard_alone_paints_and_reads_a_backup(tab):
    tab.explore()
    tab.choose("Moves", "8")
    tab.find("canvas").focus()
    for key in ["2", "ArrowUp", "ArrowRight", "Enter", "ArrowLeft"]:
        tab.key(key)
    solution = mk.solve(CLASSIC.replace(moves=8, walls=[(1, 1), (2, 1)]), SWEEPS)
    expect(tab.find(".subject")).to_contain_text("Cell (2, 0)")
    assert tab.shown("q", ".next") == six_digits(*solution.q_values[8])
    expect(tab.find(".action").last).to_have_text("Q(down-right)")
    tab.key("Control+z")
    assert tab.shown("start") == start_values(CLASSIC.replace(moves=8))


def test_a_file_opens_with_its_name_as_text_and_a_bad_one_changes_nothing(tab):
    tab.explore(title=MARKUP)
    expect(tab.find("h1")).to_have_text(MARKUP)

    def upload(name, contents):
        file = {"name": name, "mimeType": "text/plain", "buffer": contents}
        tab.find("input[type=file]").set_input_files(file)

    upload("<img src=x>.txt", b"S.\n.?")
    expect(tab.alert).to_contain_text("<img src=x>.txt: Line 2, column 2")
    assert tab.shown("start") == start_values(CLASSIC)
    upload("hall.txt", b"S..G")
    expect(tab.find("h1")).to_have_text("hall")
    assert tab.shown("start") == six_digits(0.99**2)
    assert tab.find("img").count() == 0


def test_a_large_world_zooms_about_the_pointer_and_pans(tab, monkeypatch):
    monkeypatch.setattr("mdpkit.explorer.service.MOST_STATES_IN_VIEWS", 1000)
    tab.explore(mk.GridWorld(np.full((80, 80), -1.0), terminals=[(0, 0)], discount=0.5))
    expect(tab.field("Show")).to_be_hidden()
    expect(tab.button("Wall")).to_be_visible()
    mouse, (x, y) = tab.page.mouse, tab.centre(60, 40)
    mouse.move(x, y)
    for _ in range(5):
        mouse.wheel(0, -100)
    mouse.click(x, y)
    expect(tab.find(".subject")).to_contain_text("Cell (60, 40)")
    cell = (tab.centre(0, 1)[0] - tab.centre(0, 0)[0]) * np.exp(5 / 4)
    mouse.down()
    mouse.move(x - 3 * cell, y)
    mouse.up()
    mouse.click(x, y)
    expect(tab.find(".subject")).to_contain_text("Cell (60, 43)")


def test_the_views_show_q_values_and_where_the_policy_spends_its_time(tab):
    solution = mk.solve(CLASSIC, SWEEPS)
    visits = solution.chain().visits()
    for opening in (tab.explore, lambda: tab.play(CLASSIC, SWEEPS)):
        opening()
        tab.press("Last step")
        tab.choose("Show", "q")
        drawn = [number(text) for text in tab.drawn()[:36]]
        assert drawn == pytest.approx(solution.q_values[~CLASSIC.terminal].ravel(), abs=0.005)
        tab.choose("Show", "visits")
        drawn = [number(text) for text in tab.drawn() if text[0].isdigit()]
        assert drawn == pytest.approx(visits[visits > 0], abs=0.005)
        expect(tab.find(".legend")).to_contain_text("Visits an episode")


def test_the_brushes_paint_each_kind_of_terrain_and_save_it(tab):
    tab.explore()
    for tool, cell in [("Ice", (0, 0)), ("Wind", (2, 2)), ("One-way", (0, 1)), ("Portal", (2, 3))]:
        tab.press(tool)
        tab.click(cell)
    tab.enter("Slip backwards", 0.1)
    tab.enter("Slip nowhere", 0.9)
    expect(tab.alert).to_contain_text("more than 1")
    side, back, wind = np.full((3, 4), 0.2), np.full((3, 4), 0.1), np.zeros((3, 4, 2))
    side[0, 0], back[0, 0], wind[2, 2] = 0.6, 0, (-1, 0)
    rewards = CLASSIC.rewards.copy()
    rewards[2, 3] = -100
    terrain = {"wind": wind, "one_way": {(0, 1): "right"}, "portals": {(2, 3): (2, 0)}}
    expected = CLASSIC.replace(rewards=rewards, slip={"side": side, "back": back}, **terrain)
    assert tab.shown("start") == start_values(expected)
    saved = tab.saved()
    for state, action in np.ndindex(12, 4):
        assert saved.outcomes(state, action) == expected.outcomes(state, action)
    tab.press("Erase")
    tab.click((0, 0), (2, 2), (0, 1), (2, 3))
    assert tab.shown("start") == start_values(CLASSIC.replace(slip={"side": 0.2, "back": 0.1}))


def test_a_world_with_many_kinds_of_cell_is_saved_whole(tab):
    rewards = np.random.default_rng(0).normal(size=(5, 6)) * 10.0 ** np.arange(-15, 15).reshape(
        5, 6
    )
    places = {"terminals": [(0, 0), (4, 5)], "walls": [(1, 1)], "teleports": {(2, 2): (3, 0)}}
    start = {(0, 1): 0.25, (3, 3): 0.75}
    world = mk.GridWorld(rewards, **places, start=start, minimize=True, bump_reward=2, discount=0.5)
    tab.explore(world)
    saved = tab.saved()
    assert (saved.start, saved.settings) == (start, world.settings)
    for state, action in np.ndindex(30, 4):
        assert saved.outcomes(state, action) == world.outcomes(state, action)


def test_a_learner_shows_its_updates_and_its_exact_loss_in_a_race(tab):
    learner, settings = mk.QLearning(alpha=0.5, epsilon=0.1), {"max_steps": 1000, "seed": 3}
    tab.explore()
    tab.choose("Method", "q-learning")
    tab.enter("Episodes", 30)
    tab.enter("Seed", 3)
    tab.choose("Race against", "method")
    tab.choose("Rival method", "value")
    tab.go_to(4)
    before, run = (mk.learn(CLASSIC, learner, episodes=count, **settings) for count in (3, 4))
    sweep = next(islice(mk.iterate(CLASSIC, SWEEPS), 3, None))
    best = mk.solve(CLASSIC).start_value
    losses = [best - mk.evaluate(CLASSIC, it.policy).start_value for it in (run, sweep)]
    assert tab.shown("loss") == pytest.approx(losses, rel=1e-3, abs=1e-5)
    expect(tab.find(".step").first).to_contain_text(f"Episode 4: {run.lengths[-1]} moves")
    expect(tab.find(".chart polyline.loss")).to_have_count(2)
    tab.field("Update").fill("1")
    expect(tab.find(".updates").first).to_contain_text("From (2, 0)")
    action = tab.find(".updates ul").last.text_content().split(", ")[2].partition(")")[0]
    old, (target,) = before.q_values[8, CLASSIC.actions.number(action)], tab.shown("target")
    assert tab.shown("updated") == six_digits(old + 0.5 * (target - old))
    tab.click((2, 0))
    assert tab.shown("q") == six_digits(*run.q_values[8])


def test_a_model_with_a_layout_is_watched_with_its_own_actions(tab):
    lake = mk.from_gymnasium(gymnasium.make("FrozenLake8x8-v1"), discount=0.9)
    tab.explore(lake, "lake")
    expect(tab.button("Wall")).to_be_hidden()
    tab.enter("Discount, exactly", 0.8)
    tab.click((6, 7))
    solution = mk.solve(lake.replace(discount=0.8), SWEEPS)
    assert tab.shown("q", ".next") == six_digits(*solution.q_values[55])
    expect(tab.find(".action").first).to_have_text("Q(0, left)")
    tab.press("Release agent")
    expect(tab.find(".story")).to_contain_text("From 55")


def test_examples_of_each_form_open_one_after_another(tab):
    tab.explore()
    for name in ["machine", "blackjack", "windy"]:
        tab.open(name)
        assert tab.shown("start") == start_values(mk.example(name))
        assert ("dealer" in tab.drawn()) == (name == "blackjack")


def test_a_map_with_slices_shows_the_one_that_is_chosen(tab):
    table = {(0, at, key): {"on": [(1, (0, 1, key), 1 + key)]} for at in (0, 1) for key in (0, 1)}
    tab.play(mk.MDP.from_table(table, discount=0.5).on_grid((1, 2), moves={"on": (0, 1)}))
    tab.press("Last step")
    tab.click((0, 0))
    assert tab.shown("value") == six_digits(2)
    tab.choose("Where", "1")
    assert tab.shown("value") == six_digits(4)


def test_the_widget_loads_its_modules_and_shows_a_solve(tab, monkeypatch):
    monkeypatch.setattr("mdpkit.explorer.widget.warm_up", lambda: None)
    service = Service(CLASSIC, "classic")
    tab.page.expose_function("answer", lambda request: list(service.answer(bytes(request))))
    tab.page.evaluate(NOTEBOOK, mk.explore()._esm)
    assert tab.shown("start") == start_values(CLASSIC)


def test_a_page_runs_no_script_but_its_own(browser, tmp_path):
    with browser.new_page() as page:
        Tab(page, None, tmp_path).play(CLASSIC)
        with pytest.raises(Error, match="Content Security Policy"):
            page.add_script_tag(content="window.ran = true")
        with pytest.raises(Error):
            page.add_script_tag(url="data:text/javascript,window.ran = true")
        assert page.evaluate("window.ran") is None


def test_an_exported_model_with_no_map_keeps_its_labels_as_text(tab):
    table = {MARKUP: {"<b>go</b>": [(0.5, MARKUP, 1), (0.5, MARKUP, 3, True)]}}
    tab.play(mk.MDP.from_table(table, discount=0.8), title=MARKUP)
    assert tab.page.title() == tab.find("h1").text_content() == MARKUP
    tab.choose("Speed", "30")
    tab.press("Play")
    expect(tab.find(".step")).to_contain_text("Finished")
    tab.find("canvas").click()
    expect(tab.find(".subject")).to_contain_text(MARKUP)
    expect(tab.find(".action").first).to_have_text("Q(<b>go</b>)")
    assert tab.shown("backup", ".made") == six_digits(2 / (1 - 0.8 * 0.5))
