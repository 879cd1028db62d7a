"""What the page shows matches a hand calculation."""

import re
from itertools import islice

import numpy as np
import pytest
from explorer_tabs import CLASSIC, number, six_digits, start_values
from playwright.sync_api import expect

import mdpkit as mk
from mdpkit import examples
from mdpkit.explorer import history, runs
from mdpkit.explorer.export import _table
from mdpkit.explorer.methods import SOLVERS

TRAP = mk.example("trap")
TERM = re.compile(r"[=+] (\S+) \S \((\S+) \+ (\S+) \S (\S+)\)$")
SUMS = """(rows) => rows.map((row) => [
  row.querySelector("b").textContent,
  [...row.querySelectorAll("li > :first-child")].map((term) => term.textContent),
])"""
# The red, green and blue of each board at a point.
COLOURS = """(boards, [x, y]) => boards.map((board) => {
  const copy = new OffscreenCanvas(1, 1).getContext("2d");
  copy.drawImage(board, -Math.round(x), -Math.round(y));
  return [...copy.getImageData(0, 0, 1, 1).data];
})"""


def colours(tab, row, column):
    tab.drawn()
    (x, y), box = tab.centre(row, column), tab.find("canvas").first.bounding_box()
    return tab.find("canvas").evaluate_all(COLOURS, [x - box["x"], y - box["y"]])


def assert_sums_add_up(tab):
    """A calculator, given the terms on the page, gets each Q-value to its last digit."""
    tab.settle()
    sums = tab.find(".sum details").evaluate_all(SUMS)
    assert sums
    for q, terms in sums:
        total = 0.0
        for term in terms:
            found = TERM.match(term)
            p, reward, discount, value = map(number, found.groups()) if found else (0, 0, 0, 0)
            total += p * (reward + discount * value) if found else number(term[2:])
        digits = max(len(re.sub(r"e.*|\D", "", q).lstrip("0")), 6)
        assert float(f"{total:.{digits}g}") == pytest.approx(number(q), rel=1e-14, abs=1e-15)


def test_the_panel_shows_the_sum_that_made_the_number_and_names_the_next(tab):
    tab.explore(TRAP)
    tab.go_to(2)
    tab.click((2, 2))
    assert tab.texts(".sum h3") == ["Sweep 2", "Next: sweep 3"]
    assert (tab.shown("value"), tab.shown("backup")) == ([8.72], [8.72, 9.2132])
    for name in ["value-in-place", "policy", "policy-by-sweeps", "modified"]:
        tab.choose("Method", name)
        steps = [*islice(mk.iterate(TRAP, SOLVERS[name](1e-4)), 4)]
        for at in (1, 3):
            tab.go_to(at)
            assert tab.shown("backup", ".made") == six_digits(steps[at - 1].values[10])
            assert_sums_add_up(tab)
        if name == "value-in-place":
            assert tab.shown("backup", ".next") == six_digits(steps[3].values[10])
        else:
            expect(tab.find(".made")).not_to_contain_text("max Q")


@pytest.mark.parametrize(
    "method", [mk.PolicyIteration(sweeps=2), mk.ModifiedPolicyIteration(sweeps=2)]
)
def test_a_sum_reads_the_last_sweeps_values_even_where_steps_were_dropped(tab, method, monkeypatch):
    monkeypatch.setattr(history, "MEMORY", 0)
    world = TRAP.replace(minimize=True, step_reward=1, slip=1 / 3)
    tab.play(world, method)
    tab.click((0, 1))
    steps = [*mk.iterate(world, method)]
    tab.go_to(4)
    at = int(tab.find(".count").text_content().split()[0])
    assert (at > 4) == (len(steps) > 8)
    assert tab.shown("backup", ".made") == six_digits(steps[at - 1].values[1])
    assert_sums_add_up(tab)


def test_values_that_are_nearly_alike_get_the_digits_that_tell_them_apart(tab):
    rewards = np.full((8, 8), -0.0001)
    rewards[0, 0] = 1794
    tab.explore(mk.GridWorld(rewards, terminals=[(0, 0)], slip=0.1, discount=1))
    tab.choose("Method", "policy")
    tab.click((7, 7))
    drawn, values = tab.drawn()[1:], mk.solve(tab.site.service.world).values[1:]
    base = number(re.fullmatch(r"Add (\S+) to each number.", tab.texts(".story")[0])[1])
    assert [base + number(text) for text in drawn] == pytest.approx(values, abs=6e-5, rel=0)
    assert len({*tab.shown("q", ".next")}) == 2  # towards the exit or not, by symmetry
    assert_sums_add_up(tab)


def test_the_end_says_why_it_stopped_beside_the_optimum(tab):
    tab.explore()
    assert (tab.shown("start"), tab.shown("optimum")) == ([0.780256], [0.780261])
    expect(tab.find(".step")).to_contain_text("Δ is below θ = 1e\N{MINUS SIGN}4")
    tab.choose("Method", "policy")
    expect(tab.find(".step")).to_contain_text("no action changed")
    tab.go_to(2)
    expect(tab.find(".step")).to_contain_text(re.compile(r"improve the policy, \d actions changed"))
    assert tab.shown("delta") == [0]


def test_an_agent_can_be_stopped_and_never_jumps_or_hides_a_number(tab):
    tab.explore(CLASSIC.replace(step_reward=1, slip=0))  # so it never leaves
    x, y = tab.centre(2, 0)
    middle = {"clip": {"x": x - 30, "y": y - 12, "width": 60, "height": 24}}
    tab.drawn()
    before, story = tab.page.screenshot(**middle), tab.find(".story")
    tab.press("Release agent")
    expect(story).to_contain_text(re.compile(r"walking: [1-9].*discounted return"))
    tab.press("Stop agent")
    expect(story).to_contain_text("From (2, 0), stopped")
    assert tab.page.screenshot(**middle) == before
    tab.press("Release agent")
    expect(story).to_contain_text("walking")
    tab.press("First step")
    expect(story).to_be_empty()
    tab.press("Release agent")
    expect(tab.alert).to_contain_text("no policy")
    expect(tab.find(".step")).to_have_text("Before the first step")
    tab.press("Go to the last step")
    tab.click((1, 1))
    tab.settle()
    tab.press("Release agent")
    expect(tab.alert).to_contain_text("cannot move from the chosen cell")
    expect(story).to_be_empty()

    tab.play(CLASSIC)
    tab.go_to(3)
    tab.press("Release agent")
    expect(tab.find(".step")).to_have_text("Sweep 3")
    tab.press("Play one")
    expect(story).to_contain_text("From (2, 0)")


def test_boards_that_race_keep_in_step_and_a_paused_one_stays(tab, monkeypatch):
    monkeypatch.setattr(history, "MEMORY", 16 * 20 * 25)  # 16 steps of 25 states
    monkeypatch.setattr(runs, "_FIRST_SLICE", 0)
    monkeypatch.setattr(runs, "_LATER_SLICES", 0.002)
    tab.explore(mk.example("teleport").replace(discount=0.3))
    tab.go_to(5)
    tab.field("Step").evaluate("""(scrubber) => {
      const step = scrubber.getRootNode().querySelector(".step");
      window.seen = new Set();
      new MutationObserver(() => seen.add(step.textContent)).observe(step, { childList: true });
    }""")
    tab.choose("Race against", "discount")
    tab.enter("Rival discount, exactly", 0.9)
    tab.enter("Discount, exactly", 0.95)
    assert tab.texts(".step") == ["Sweep 5"] * 2
    assert tab.page.evaluate("[...seen]") == ["Sweep 5"]
    tab.press("Next step")
    one, other = tab.texts(".step")
    assert one == other != "Sweep 5"


def test_boards_that_race_share_a_scale_and_have_letters(tab):
    tab.explore(TRAP)
    tab.choose("Race against", "discount")
    assert tab.shown("start") == start_values(TRAP, TRAP.replace(discount=0.5))
    one, other = tab.texts(".legend")
    assert one == other
    tab.go_to(1)  # where the values do not yet depend on the discount
    one, other = colours(tab, 1.7, 1.7)
    assert one == other
    assert one[0] < 100
    assert [text[0] for text in tab.texts(".lane h2")] == ["A", "B"]
    assert {*tab.texts(".chart .letter")} == {"A", "B"}


def test_exported_car_rental_is_a_table_that_explains_its_states(tab):
    model = mk.example("car-rental")
    evaluation, improvement = islice(mk.iterate(model, mk.PolicyIteration()), 2)
    tab.play(model, mk.PolicyIteration())
    tab.shape, tab.margin = (21, 21), 44
    tab.go_to(2)
    drawn = tab.drawn()
    assert drawn[:441] == [str(model.actions[action]) for action in improvement.policy]
    assert drawn[-2:] == ["second", "first"]
    changed = np.count_nonzero(evaluation.policy != improvement.policy)
    expect(tab.find(".step")).to_contain_text(f"{changed} actions changed")
    tab.click((20, 3))
    expect(tab.find(".subject")).to_contain_text("State (20, 3)")
    q_values = improvement.solution.q_values[20 * 21 + 3]
    assert tab.shown("q", ".chose") == six_digits(*q_values[np.isfinite(q_values)])
    assert_sums_add_up(tab)
    tab.choose("Show", "actions")
    assert tab.texts(".legend") == ["Moved-55"]
    # Few cars at the first lot and many at the second, and the other way round.
    back, forth = (colours(tab, *cell)[0] for cell in [(0.3, 19.7), (19.7, 0.3)])
    assert (back[0] > back[2], forth[0] < forth[2]) == (True, True)


@pytest.mark.parametrize("name", examples.NAMES)
def test_every_examples_export_has_room_for_its_backups(name):
    assert _table(mk.example(name)) is not None
