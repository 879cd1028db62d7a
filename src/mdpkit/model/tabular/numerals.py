"""Numbers as people write them: 0.8, 0,8, 4/5, 80%, 1,250.50, $12 or (12)."""

import math
import re
import unicodedata
from collections.abc import Callable

# These tell which mark a file uses for decimals. 1,234 and 1.234 match neither.
_DECIMAL_COMMA = (
    r"(^|[^0-9,.])(0?|[0-9]{4,}|[0-9]+\.[0-9]{3}),[0-9]|,([0-9]{1,2}|[0-9]{4,})([^0-9]|$)"
)
_DECIMAL_POINT = (
    r"(^|[^0-9,.])(0?|[0-9]{4,}|[0-9]+,[0-9]{3})\.[0-9]|\.([0-9]{1,2}|[0-9]{4,})([^0-9]|$)"
)

_SIGNS = str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{FRACTION SLASH}", "--/", " '\u2019$€£¥")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*(?P<fraction>(?!\1)[.,]\d*)?")
_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d+[-. ]+[a-z]{3}|[a-z]{3}-\d+", re.IGNORECASE)


def decimal_mark(shown: Callable[[str, str], bool], delimiter: str = "") -> str | None:
    """The mark that a table's numbers show, or None if they leave it open.

    `shown(mark, pattern)` tells whether any of them has that mark and matches that pattern.
    """
    if delimiter != ";" and not shown(",", ""):
        return "."
    comma, point = shown(",", _DECIMAL_COMMA), shown(".", _DECIMAL_POINT)
    if comma and not point:
        return "," if delimiter == ";" or not shown(".", "") else None
    return "." if not comma and (point or delimiter == ",") else None


def read_number(text: str, decimal: str | None) -> float:
    """`decimal` is the file's decimal mark, if known. A `ValueError` says what is wrong."""
    plain = unicodedata.normalize("NFKC", text).strip().translate(_SIGNS)
    if plain.startswith("(") and plain.endswith(")"):  # as accountants write a loss
        plain = "-" + plain[1:-1]
    if plain.endswith("-"):  # as some ledgers do
        plain = "-" + plain[:-1]
    top, slash, bottom = plain.removesuffix("%").partition("/")
    if re.search(r"\d\s+\d+/|\d[¼-¾⅐-⅞]", text):
        raise ValueError("is a mixed fraction. Write it as one fraction, or with decimals")
    value = _decimal(top, decimal) / ((_decimal(bottom, decimal) or math.nan) if slash else 1)
    if math.isnan(value) and _DATE.match(text):
        raise ValueError("is a date, which is what spreadsheets make of 1/3. Type =1/3 instead")
    if math.isnan(value):
        raise ValueError("is not a number. Write one such as 0.25, 1/4 or 25%")
    return value / 100 if plain.endswith("%") else value


def _decimal(text: str, decimal: str | None) -> float:
    if grouped := _GROUPED.fullmatch(text):
        unmistakable = grouped[2] or grouped["fraction"]
        if not unmistakable and decimal is None:
            raise ValueError(
                f"has a {grouped[1]!r} that may mark thousands or decimals. "
                "Leave it out, or add a 0 after the decimals"
            )
        if unmistakable or grouped[1] != decimal:
            text = text.replace(grouped[1], "")
    try:
        return float(text.replace(",", ".").replace("∞", "inf"))
    except ValueError:
        return math.nan
