"""A shop's stock. It shows a model stated as two functions, with costs in place of rewards."""

from collections.abc import Iterator

from ..model import MDP

CAPACITY = 12
DEMAND = {0: 0.1, 1: 0.2, 2: 0.3, 3: 0.25, 4: 0.15}
DELIVERY_COST = 8
UNIT_COST = 2
HOLDING_COST = 0.5
LOST_SALE_COST = 10


def build() -> MDP:
    """A state is the stock on hand, and an action the order, which comes before the day's demand.

    A fixed cost per delivery makes it best to wait until the stock is low, and then order plenty.
    """
    return MDP.from_function(0, _orders, _day, minimize=True, discount=0.95)


def _orders(stock: int) -> range:
    return range(CAPACITY - stock + 1)


def _day(stock: int, order: int) -> Iterator[tuple[float, int, float]]:
    ordering = DELIVERY_COST + UNIT_COST * order if order else 0
    for demand, probability in DEMAND.items():
        left, lost = max(stock + order - demand, 0), max(demand - stock - order, 0)
        # Several demands empty the shelf. Outcomes that repeat a next state add up.
        yield probability, left, ordering + HOLDING_COST * left + LOST_SALE_COST * lost
