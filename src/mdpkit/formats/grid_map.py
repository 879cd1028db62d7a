"""A grid map typed in an editor or drawn in a spreadsheet."""

from ..model import GridWorld, ModelError
from ..model.grid.textmap import is_title
from .settings import DEFAULT_DISCOUNT, FOR_GRIDS, Settings, accept
from .sheets import cell_delimiter, drawn_cells

_FLOOR = {".", "F", "f"}
_MARKS = {*_FLOOR, "#", "S", "s"}
_NEITHER = (
    "This is neither a transition table, which has a header such as state, action, next_state, "
    "probability, reward, nor a map, which has . for floor and numbers only for exits."
)


def loads(text: str, settings: Settings) -> GridWorld:
    accept(settings, FOR_GRIDS, "a grid map")
    delimiter = cell_delimiter(text)
    if delimiter is not None:
        rows = _filled(_drawing(drawn_cells(text, delimiter)))
        if not any(cell in _MARKS for cells in rows.values() for cell in cells):
            raise ModelError(_NEITHER)
        text = "\n".join(" ".join(rows.get(at + 1, ())) for at in range(max(rows, default=0)))
    world = GridWorld.from_text(text, **{"discount": DEFAULT_DISCOUNT, **settings})
    if world.terminals.all():
        raise ModelError(_NEITHER)
    return world


def _drawing(rows: dict[int, list[str]]) -> dict[int, list[str]]:
    """The smallest rectangle that holds the cells, without titles or numbered rows and columns."""
    used = [at for at, cells in rows.items() if any(cells)]
    while len(used) > 1 and _is_heading(rows[used[0]]):
        used.pop(0)
    if not used:
        return {}
    filled = {column for at in used for column, cell in enumerate(rows[at]) if cell}
    left, right = min(filled), max(filled) + 1
    side, top = [rows[at][left : left + 1] for at in used], rows[used[0]][left + 1 : right]
    if side[0] == [""] and _counts(top) and _counts(["".join(cell) for cell in side[1:]]):
        used, left = used[1:], left + 1
    return {at: cells[left:right] for at, cells in rows.items() if used[0] <= at <= used[-1]}


def _is_heading(cells: list[str]) -> bool:
    filled = list(filter(None, cells))
    return is_title(filled[0], {}) and (len(filled) == 1 or is_title(" ".join(filled), {}))


def _counts(cells: list[str]) -> bool:
    numbers = [str(at) for at in range(len(cells) + 1)]
    return len(cells) > 1 and cells in (numbers[:-1], numbers[1:])


def _filled(rows: dict[int, list[str]]) -> dict[int, list[str]]:
    """Blank cells are floor. So are whole blank rows and columns, if all the floor is blank."""
    drawn = {at: cells for at, cells in rows.items() if any(cells)}
    tokens = {cell for cells in drawn.values() for cell in cells}
    if "" in tokens and not tokens & _FLOOR:
        width = max(map(len, drawn.values()))
        drawn = {at: cells + [""] * (width - len(cells)) for at, cells in rows.items()}
        return {at: [cell or "." for cell in cells] for at, cells in drawn.items()}
    used = {column for cells in drawn.values() for column, cell in enumerate(cells) if cell}
    return {
        at: [cell or "." for column, cell in enumerate(cells) if column in used]
        for at, cells in drawn.items()
    }
