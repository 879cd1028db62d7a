"""Labels as the text of a table's cell: plainly, as people type them, or as exact literals."""

import ast
import math
import re
import unicodedata
from datetime import date, datetime
from fractions import Fraction
from typing import Any

import numpy as np

from ..errors import ModelError

WILDCARD = "*"
MISSING = ("NA", "N/A", "n/a", "-")  # as R and people write a blank
TOTALS = ("total", "totals", "sum", "grand total")
SPREADSHEET_ERROR = re.compile(r"#(N/A|NAME\?|(DIV/0|NULL|NUM|REF|VALUE|SPILL|CALC)!)")

# Unicode's spaces become the plain one, and those of no width go.
PLAIN_SPACES = dict.fromkeys((0xA0, 0x1680, *range(0x2000, 0x200B), 0x202F, 0x205F, 0x3000), " ")
PLAIN_SPACES |= dict.fromkeys((0x200B, 0x200E, 0x200F, 0x2060, 0xFEFF), "")

_FORMULA = re.compile(r"'*\s*[-+=@]|'*[\t\r]")
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?(e[+-][0-9][0-9])?")
_WHOLE_NUMBERS = re.compile(r"\(-?[0-9]{1,18}(, -?[0-9]{1,18})+\)")
_LITERAL = re.compile(r"""[-0-9('"]|b['"]|(True|False|None)$|(frozenset|Fraction|date)\(""")


def cell_text(label: Any) -> str:
    """A label for a table's cell. An apostrophe keeps a spreadsheet from taking it as a formula."""
    text = str(label.item() if isinstance(label, np.generic) else label)
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def tidy(text: str) -> str:
    """Text without the differences that cannot be seen."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(PLAIN_SPACES))
    return text.strip()


def cell_label(text: str) -> Any:
    """The label in a table's cell: a number if it is plainly one, or else its trimmed text."""
    text = tidy(text)
    if not _NUMBER.fullmatch(text):
        if text.startswith('"') and text.endswith('"'):  # spaces before a quote make it literal
            return cell_label(text[1:-1])
        return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
    if text.lstrip("-").isdigit():
        return int(text)
    number = float(text)
    if number.is_integer():  # pandas writes 3.0, and R writes 1e+05
        return int(number)
    return number if repr(number) == text else text  # 1.1 and 1.10 may be different codes


def folded(label: Any) -> Any:
    """What is left of a label without its letters' case and width, extra spaces or a full stop."""
    if not isinstance(label, str):
        return label
    text = " ".join(unicodedata.normalize("NFKC", label).casefold().split())
    return text[:-1] if text.endswith(".") and text[-2:-1].isalpha() else text


def exact_text(label: Any) -> str:
    """Text that `exact_label` turns into this label: a literal, unless bare text will do."""
    bare = type(label) is str and label.isprintable() and label == label.strip() != ""
    if bare and not _LITERAL.match(label) and not _FORMULA.match(label):
        return str(label)
    return literal(label)


def exact_label(text: str) -> Any:
    """The label that a cell spells as a Python literal, or else its text. No code is run."""
    text = text.strip()
    if not _LITERAL.match(text):
        return text
    try:
        if _WHOLE_NUMBERS.fullmatch(text):  # as a grid has by the million
            return tuple(map(int, text[1:-1].split(",")))
        return _evaluated(ast.parse(text, mode="eval").body)
    except (ValueError, SyntaxError, TypeError, ArithmeticError, RecursionError, MemoryError):
        return text


def literal(label: Any) -> str:
    """A label as Python would write it. One of any other type than these is refused."""
    match label.item() if isinstance(label, np.generic) else label:
        case None | bool() as constant:
            return repr(constant)
        case int() as whole:
            return int.__repr__(whole)
        case float() as number if not math.isnan(number):
            return float.__repr__(number).replace("inf", "1e999")
        case str() as text:
            return str.__repr__(text)
        case bytes() as data:
            return bytes.__repr__(data)
        case tuple() as parts:
            return f"({', '.join(map(literal, parts))}{',' * (len(parts) == 1)})"
        case frozenset() as members:
            return f"frozenset([{', '.join(sorted(map(literal, members)))}])"
        case Fraction() as fraction:
            return f"Fraction({fraction.numerator}, {fraction.denominator})"
        case date() as day if not isinstance(day, datetime):
            return f"date({day.year}, {day.month}, {day.day})"
    raise ModelError(
        f"A file cannot hold the label {label!r}, of type {type(label).__name__}. Label the model "
        "with text, numbers, dates, None, or tuples and frozensets of those."
    )


def _evaluated(node: ast.expr) -> Any:
    match node:
        case ast.Tuple(parts):
            return tuple(map(_evaluated, parts))
        case ast.Call(ast.Name("frozenset"), [ast.List(members)], []):
            return frozenset(map(_evaluated, members))
        case ast.Call(ast.Name("Fraction" | "date" as name), parts, []):
            numbers = [*map(_evaluated, parts)]
            if all(type(number) is int for number in numbers):
                return (Fraction if name == "Fraction" else date)(*numbers)
        case ast.Constant() | ast.UnaryOp():
            return ast.literal_eval(node)
    raise ValueError("not a label")
