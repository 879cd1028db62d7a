"""Spreadsheet workbooks, as delimited text in which each line is a row."""

import csv
import io
import re
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path

from ..model import ModelError
from ..model.grid.textmap import is_title
from .files import check_size
from .sheets import find_table

SUFFIXES = (".xlsx", ".xlsm")
MAX_BYTES = 512 << 20  # once inflated; a full sheet of transitions takes about half of it
# A sheet is held as a rectangle from A1 to its furthest cell, however few are filled.
MAX_CELLS = 50_000_000


def read_sheet(path: Path) -> str:
    """The visible sheet that holds a table or, if none does, the first that is not just notes."""
    import python_calamine as calamine

    try:
        _check_size(path)
        with calamine.CalamineWorkbook.from_path(path) as book:
            sheets = {
                sheet.name: _as_text(
                    book.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python(
                        skip_empty_area=False
                    )
                )
                for sheet in book.sheets_metadata
                if sheet.visible == calamine.SheetVisibleEnum.Visible
                and sheet.typ == calamine.SheetTypeEnum.WorkSheet
            }
    except (
        *(calamine.CalamineError, zipfile.BadZipFile, zlib.error),
        *(EOFError, RuntimeError, UnicodeError),
    ) as error:
        raise ModelError(
            f"This is not a whole workbook, or it has a password ({error}). Save it again as .xlsx."
        ) from None
    tables = {name: len(it.columns) for name, text in sheets.items() if (it := find_table(text))}
    fullest = [
        name for name, known in tables.items() if min(known, 4) >= min(max(tables.values()), 4)
    ]
    if len(fullest) > 1:
        raise ModelError(
            f"The sheets {fullest[0]!r} and {fullest[1]!r} each hold a table. "
            "Hide all but one, or save that one as a file of its own."
        )
    filled = [text for text in sheets.values() if text.strip()]
    if not filled:
        raise ModelError("The workbook is empty.")
    return sheets[fullest[0]] if fullest else min(filled, key=_is_prose)


def _is_prose(text: str) -> bool:
    lines = [line for line in text.split("\n") if line.strip()]
    return 2 * sum(is_title(line, {}) for line in lines) > len(lines)


def _check_size(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        check_size("The workbook inflates to", size, MAX_BYTES, "Save it as CSV.")
        for member in archive.namelist():
            if "worksheets/" in member:
                xml = archive.read(member)
                height = max(map(int, re.findall(rb"""\sr=["'][A-Z]*(\d{1,18})""", xml)), default=0)
                width = max(map(_column, set(re.findall(rb"""\sr=["']([A-Z]+)""", xml))), default=0)
                if height * width > MAX_CELLS:
                    raise ModelError(
                        f"A sheet reaches to row {height:,} and column {width:,}, past the limit "
                        f"of {MAX_CELLS:,} cells. Delete the rows and columns beyond your data."
                    )


def _column(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**at for at, letter in enumerate(letters[:8][::-1]))


def _as_text(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, str):
        return " ".join(value.splitlines())
    return int(value) if isinstance(value, float) and value.is_integer() else value
