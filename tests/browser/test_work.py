"""The page neither loses nor changes the user's work."""

import numpy as np
from explorer_tabs import CLASSIC, Tab, start_values
from playwright.sync_api import expect

import mdpkit as mk

REFUSAL = 'Pays: "ten" is not a number. Type one such as -0.04, 1e-3 or 1/3.'
WALLED = CLASSIC.replace(walls=[(1, 0), (1, 1)])


def test_what_was_typed_counts_without_enter(tab):
    tab.explore()
    tab.press("Exit")
    for label, text, cell in [
        ("Pays", "10", (0, 0)),
        ("Discount, exactly", "0.5", (0, 1)),
        ("Pays", "ten", (0, 2)),
        ("Columns", "7", (2, 3)),
    ]:
        tab.field(label).fill(text)
        tab.click(cell)
        assert tab.texts(".notice p") == [REFUSAL] * (text == "ten")
    world = tab.saved()
    assert (world.discount, world.shape) == (0.5, (3, 7))
    assert np.argwhere(world.rewards == 10).tolist() == [[0, 0], [0, 1], [2, 3]]


def test_work_outlives_the_server_which_is_found_again(tab, site):
    tab.explore()
    tab.choose("Method", "value-in-place")
    tab.press("Wall")
    tab.settle()
    site.stop()
    tab.click((1, 0))
    expect(tab.alert).to_contain_text("not answering")
    assert (tab.saved().walls == WALLED.walls).all()
    site.start()
    expect(tab.alert).to_be_hidden()
    in_place = tab.shown("start")
    assert tab.shown("optimum") == [round(mk.solve(WALLED).start_value, 6)]
    tab.reload()
    assert tab.shown("start") == in_place
    expect(tab.field("Method")).to_have_value("value-in-place")
    tab.press("Undo")
    assert (tab.saved().walls == CLASSIC.walls).all()
    tab.press("Redo")
    site.start(mk.example("trap"), "trap")
    tab.reload()
    expect(tab.find("h1")).to_have_text("trap")
    tab.press("Undo")
    assert tab.shown("start") == in_place


def test_each_tab_keeps_its_own_work_and_a_closed_ones_is_offered(tab, context, tmp_path):
    tab.explore()
    tab.press("Wall")
    tab.click((1, 0))
    with context.expect_page() as opened:  # which starts with a copy of the first's storage
        tab.page.evaluate("void open(location.href)")
    second = Tab(opened.value, tab.site, tmp_path)
    second.press("Undo")
    second.choose("Method", "policy")
    second.settle()
    tab.reload()
    assert tab.shown("start") == start_values(WALLED)
    tab.page.goto("about:blank")
    tab.page.close()
    third = Tab(context.new_page(), tab.site, tmp_path)
    third.explore()
    assert third.shown("start") == start_values(CLASSIC)
    third.press("Restore them")
    expect(third.button("Undo")).to_be_enabled()
    assert third.shown("start") == start_values(WALLED)


def test_plain_cells_stay_plain_when_most_of_the_floor_is_mud(tab):
    tab.explore()
    tab.press("Reward")
    tab.click((0, 0), (0, 1), (0, 2), (1, 0), (1, 2))
    tab.reload()
    expect(tab.field("Step reward, exactly")).to_have_value("-0.02")
    for world in (tab.saved(), tab.site.service.world):
        assert world.step_reward == -0.02
        assert world.plain.tolist() == [[False] * 4, [False] * 4, [True] * 4]


def test_undo_works_from_any_field_and_only_a_change_clears_redo(tab):
    tab.explore()
    tab.enter("Columns", 2)
    tab.key("Control+z")
    assert tab.shown("start") == start_values(CLASSIC)
    tab.field("Moves").focus()
    tab.key("Control+y")
    expect(tab.field("Columns")).to_have_value("2")
    tab.key("Control+z")
    tab.press("Erase")
    tab.click((0, 0))
    tab.press("Start")
    tab.click((2, 0))
    tab.enter("Discount, exactly", "0.990")
    tab.press("Worlds")
    tab.key("ArrowDown")
    tab.key("ArrowDown")
    tab.key("Escape")
    expect(tab.find("h1")).to_have_text("classic")
    expect(tab.button("Redo")).to_be_enabled()
    expect(tab.button("Undo")).to_be_disabled()


def test_a_pinch_paints_nothing_and_a_lost_start_is_reported(tab, context):
    tab.explore()
    tab.press("Wall")
    touch = context.new_cdp_session(tab.page)
    fingers = [
        dict(zip(("x", "y", "id"), (*tab.centre(0, column), column), strict=True))
        for column in (0, 2)
    ]
    for kind, points in [("touchStart", fingers[:1]), ("touchStart", fingers), ("touchEnd", [])]:
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    assert tab.shown("start") == start_values(CLASSIC)
    expect(tab.button("Undo")).to_be_disabled()
    tab.click((2, 0))
    expect(tab.alert).to_contain_text("removed the start")
    tab.press("Undo that")
    assert tab.shown("start") == start_values(CLASSIC)
    tab.enter("Rows", 2)
    expect(tab.alert).to_contain_text("removed the start")


def test_every_setting_has_a_control_and_there_is_a_blank_world(tab):
    teleport = mk.example("teleport")
    tab.explore(teleport)
    expect(tab.field("Bump reward")).to_have_value("-1")
    tab.enter("Bump reward", -3)
    tab.choose("Numbers are", "true")
    assert tab.shown("start") == start_values(teleport.replace(bump_reward=-3, minimize=True))
    tab.open("blank")
    blank = tab.saved()
    assert blank.plain.all()
    assert (blank.bump_reward, blank.minimize, blank.teleports) == (0, False, {})


def test_numbers_are_read_as_meant_or_refused_and_are_shown_whole(tab):
    tab.explore()
    box = tab.field("Step reward, exactly")
    for typed, read in [("-0,04", "-0.04"), ("\N{MINUS SIGN}0.5", "-0.5"), (" -1/4", "-0.25")]:
        box.clear()
        box.press_sequentially(typed + "\n")
        expect(box).to_have_value(read)
    tab.enter("Step reward, exactly", "-1,005")
    expect(tab.alert).to_contain_text("could mean -1005 or -1.005")
    tab.press("Dismiss")
    expect(tab.alert).to_be_hidden()
    tab.press("Exit")
    tab.enter("Pays", 1005)
    tab.click((0, 0))
    assert "+1005" in tab.drawn()
    assert tab.saved().step_reward == -0.25
