"""A trade-off curve as a table."""

import numpy as np

from ...analysis import TradeOff
from ...solvers.tolerance import bound_text
from ..wording import counted, inert
from .page import Facts, Page

_MOST_ROWS = 25


def draw_trade_off(curve: TradeOff, page: Page) -> str:
    """A row for each corner, with the price that holds from there to the next."""
    count, prices = len(curve.levels), [*(f"{each:z.6g}" for each in curve.prices), ""]
    shown = np.linspace(0, count - 1, count if page.full else min(count, _MOST_ROWS))
    rows = [
        (f"{curve.levels[at]:z.6g}", f"{curve.objectives[at]:z.7g}", prices[at])
        for at in shown.round().astype(int).tolist()
    ]
    return page.table([(inert(curve.measure), curve.objective_name, "Price"), *rows], ">>>")


def describe_trade_off(curve: TradeOff, page: Page) -> Facts:
    count = len(curve.levels)
    hidden = f", of which {_MOST_ROWS} are shown" if count > _MOST_ROWS and not page.full else ""
    return {
        "Curve": counted(count, "corner") + hidden,
        "Gap": f"no policy is better than it by more than {bound_text(curve.gap)}",
    }


def trade_off_text(curve: TradeOff) -> str:
    page = Page()
    return f"{draw_trade_off(curve, page)}\n\n{page.facts(describe_trade_off(curve, page))}"
