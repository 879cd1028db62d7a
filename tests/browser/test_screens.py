"""The page works on any screen."""

import pytest
from explorer_tabs import CLASSIC
from playwright.sync_api import expect

# The text of whatever is cut off, spills out of its box, or lies beyond the page's right edge.
OVERFLOWING = """(parts) => parts
  .filter((part) => part.scrollWidth > part.clientWidth + 1 && part.clientWidth > 0
    || part.getBoundingClientRect().right > document.documentElement.clientWidth)
  .map((part) => part.ariaLabel ?? part.textContent)"""


@pytest.mark.parametrize(("width", "height"), [(320, 568), (850, 700)])
def test_a_race_fits_and_an_error_is_in_sight(tab, width, height):
    tab.page.set_viewport_size({"width": width, "height": height})
    tab.explore(CLASSIC.replace(step_reward=-12345.6))
    tab.choose("Method", "policy-by-sweeps")
    tab.choose("Race against", "discount")
    tab.press("Portal")
    tab.choose("Leads to", "cell")
    assert tab.texts(".discount") == [f"\N{GREEK SMALL LETTER GAMMA} = {it}" for it in (0.99, 0.5)]
    parts = tab.find(".lane :is(h2, .step, dt, dd, .legend), button, select, input")
    assert parts.evaluate_all(OVERFLOWING) == []
    assert tab.page.evaluate("document.documentElement.scrollWidth") <= width
    stage, backup = (tab.find(it).bounding_box() for it in (".stage", ".panel:has(.backup)"))
    assert backup["y"] < stage["y"] + stage["height"] + 20
    tab.enter("Discount, exactly", 7)
    expect(tab.alert).to_be_in_viewport(ratio=1)
    tab.page.evaluate("scrollTo(0, 0)")
    expect(tab.alert).to_be_in_viewport(ratio=1)


def test_the_keys_work_after_a_click_on_a_button(tab):
    tab.explore()
    step = tab.find(".step")
    tab.press("Wall")
    tab.key("Home")
    expect(step).to_have_text("Before the first step")
    tab.press("Zoom in")
    tab.key("End")
    expect(step).to_contain_text("Finished")
    tab.press("First step")
    tab.key("Space")
    expect(tab.button("Pause")).to_be_visible()
    tab.button("Last step").focus()
    tab.key("Space")  # on a button that the keyboard has reached, it presses that
    expect(step).to_contain_text("Finished")


def test_a_world_that_cannot_end_is_explained_at_any_discount(tab):
    tab.explore(CLASSIC.replace(walls=[(1, 0), (1, 1), (2, 1)]))
    expect(tab.alert).to_contain_text("No exit can be reached from the start")
    tab.enter("Discount, exactly", 1)
    expect(tab.alert).to_contain_text("no exit can be reached for certain")
    tab.press("Undo", "Erase")
    tab.click((2, 1))
    expect(tab.alert).to_be_hidden()
    tab.click((0, 3), (1, 3))
    expect(tab.alert).to_contain_text("has no exit")
