"""The columns of a long table as arrays. DuckDB reads the common case, and Python what is left."""

import glob
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..kernels.arrays import Floats, Ints
from ..kernels.threads import thread_count
from ..model import ModelError
from .files import read_text
from .numerals import DECIMAL_COMMA, DECIMAL_POINT, read_number
from .sheets import Table, find_columns

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection, DuckDBPyRelation

MAX_ROWS = 100_000_000
# Cells beyond the header's are read too, to tell trailing delimiters from rows that are too long.
_SPARE_COLUMNS = 4
# Labels that are whole numbers up to this are counted, which is quicker than hashing them.
_LARGEST_COUNTED = 1 << 26
_COUNTABLE = ("VARCHAR", "INTEGER", "BIGINT", "UINTEGER", "UBIGINT", "DOUBLE")


class Coded(NamedTuple):
    """A column of labels: its different entries, and which of them each row has."""

    texts: list[str] | Ints  # the latter if the column holds only whole numbers
    codes: Ints


@contextmanager
def database() -> Iterator[tuple["DuckDBPyConnection", Path]]:
    """A private DuckDB that never goes online, and a temporary folder."""
    import duckdb

    with TemporaryDirectory(prefix="mdpkit-") as folder:
        options: dict[str, Any] = {"temp_directory": folder, "threads": thread_count()}
        with duckdb.connect(config=options | {"autoinstall_known_extensions": False}) as connection:
            connection.execute("SET enable_progress_bar = false")
            yield connection, Path(folder)


class Columns:
    """The DuckDB table `cells`, whose columns are named by their roles."""

    def __init__(
        self,
        connection: "DuckDBPyConnection",
        names: Mapping[str, str],
        locate: Callable[[int], str],
        delimiter: str = "",
    ) -> None:
        self._sql, self.names, self.locate = connection.execute, names, locate
        self._types = dict(row[:2] for row in self._sql("DESCRIBE cells").fetchall())
        self._decimal = self._decimal_mark(delimiter)

    def labels(self, role: str) -> Coded:
        if self._types[role] not in _COUNTABLE:
            return self._coded(role)
        cast = f"(SELECT {role} AS cell, TRY_CAST({role} AS INTEGER) AS whole FROM cells)"
        exact = f"CASE WHEN CAST(whole AS {self._types[role]}) = cell THEN whole ELSE -1 END"
        for rows in (f"(FROM {cast} LIMIT 1000)", cast):  # a glance rules out most text
            numbers = self._array(exact, rows)
            if numbers.min(initial=0) < 0 or numbers.max(initial=0) > _LARGEST_COUNTED:
                return self._coded(role)
        present = np.bincount(numbers) > 0
        return Coded(np.flatnonzero(present), (present.cumsum() - 1)[numbers])

    def numbers(self, role: str) -> Floats:
        """NaN where a cell is blank."""
        text = role
        if self._types[role] == "VARCHAR" and self._decimal != ".":
            # Only Python weighs a mark that may stand for thousands.
            swapped = f"replace({role}, ',', '.')" if self._decimal else role
            text = f"CASE WHEN NOT contains({role}, '.') THEN {swapped} END"
        quick = f"coalesce(TRY_CAST({text} AS DOUBLE), 'nan')"
        numbers = np.array(self._array(quick))
        left = np.flatnonzero(np.isnan(numbers))
        if len(left):
            texts, codes = self._coded(role, f"isnan({quick})")
            read, faults = np.full(len(texts), np.nan), {}
            for code, each in enumerate(map(str, texts)):
                try:
                    read[code] = read_number(each, self._decimal) if each.strip() else np.nan
                except ValueError as error:
                    faults[code] = f"the {role} {each.strip()[:40]!r} {error}."
            for at in np.flatnonzero(np.isin(codes, list(faults)))[:1]:
                raise ModelError(f"{self.locate(int(at))}: {faults[codes[at]]}")
            numbers[left] = read[codes[left]]
        return numbers

    def _decimal_mark(self, delimiter: str) -> str | None:
        """The mark that the numbers show, or None if they leave it open."""
        numeric = {"probability", "reward", "cost"}
        roles = [role for role in numeric & self.names.keys() if self._types[role] == "VARCHAR"]

        def shown(mark: str, pattern: str = "") -> bool:
            tests = (
                f"contains({it}, '{mark}') AND regexp_matches({it}, '{pattern}')" for it in roles
            )
            return any(map(self._any, tests))

        if delimiter != ";" and not shown(","):
            return "."
        comma, point = shown(",", DECIMAL_COMMA), shown(".", DECIMAL_POINT)
        if comma and not point:
            return "," if delimiter == ";" or not shown(".") else None
        return "." if not comma and (point or delimiter == ",") else None

    def _any(self, test: str) -> bool:
        return bool(self._sql(f"SELECT 1 FROM cells WHERE {test} LIMIT 1").fetchall())

    def _array(self, value: str, table: str = "cells") -> NDArray[Any]:
        return np.asarray(self._sql(f"SELECT {value} AS it FROM {table}").fetchnumpy()["it"])

    def _coded(self, role: str, where: str = "true") -> Coded:
        """Rows that `where` leaves out get the code -1."""
        text = f"coalesce(CAST({role} AS VARCHAR), '')"
        rows = f"(SELECT rowid AS place, {text} AS text FROM cells WHERE {where})"
        self._sql(f"CREATE OR REPLACE TABLE texts AS SELECT DISTINCT text FROM {rows} ORDER BY 1")
        query = f"SELECT place, texts.rowid AS code FROM {rows} JOIN texts USING (text)"
        found = self._sql(query).fetchnumpy()
        [(count,)] = self._sql("SELECT count(*) FROM cells").fetchall()
        codes = np.full(count, -1)
        codes[found["place"]] = found["code"]
        return Coded(self._array("text", "texts").tolist(), codes)


@contextmanager
def from_text(table: Table) -> Iterator[Columns]:
    import duckdb

    def locate(row: int) -> str:
        return f"Line {next(islice(table.records(), row, None), ('?',))[0]}"

    _check_rows(table.body.count("\n"))
    table.check_quotes()
    width = len(table.names)
    kinds = {f"c{at}": "VARCHAR" for at in range(width + _SPARE_COLUMNS)}
    spare = ", ".join([*kinds][width:])
    beyond = f"CASE WHEN coalesce({spare}) IS NOT NULL THEN trim(concat({spare})) != '' END"
    wanted = ", ".join(f'c{at} AS "{role}"' for role, at in table.columns.items())
    with database() as (connection, folder):
        (folder / "body.csv").write_text(table.body, "utf-8", newline="\n")
        try:
            connection.execute(
                f"CREATE TABLE cells AS SELECT {wanted}, {beyond} AS beyond "
                "FROM read_csv(?, delim = ?, columns = ?, parallel = ?, auto_detect = false, "
                "header = false, quote = '\"', escape = '\"', null_padding = true, "
                "hive_partitioning = false)",
                # DuckDB cannot pad short rows in parallel if a quoted cell spans lines.
                [
                    glob.escape(str(folder / "body.csv")),
                    table.delimiter,
                    kinds,
                    '"' not in table.body,
                ],
            )
        except duckdb.Error as error:
            found = re.search(r"Line: (\d+)", str(error))
            place = f"Line {table.header_line + int(found[1])}" if found else "A line"
            raise ModelError(
                f"{place} cannot be read. Close its quotes, and give it no more than {width} cells."
            ) from None
        for (row,) in connection.execute("SELECT rowid FROM cells WHERE beyond LIMIT 1").fetchall():
            raise ModelError(
                f"{locate(row)} has more cells than the header's {width}. Put quotes around any "
                f"label or number that has a {table.delimiter!r} in it."
            )
        names = {role: table.names[at] for role, at in table.columns.items()}
        yield Columns(connection, names, locate, table.delimiter)


@contextmanager
def from_parquet(path: Path, check_header: Callable[[list[str]], None]) -> Iterator[Columns]:
    with database() as (connection, _), _parquet(connection, path) as source:
        check_header(source.columns)
        columns = find_columns(source.columns)
        wanted = ", ".join(f'#{at + 1} AS "{role}"' for role, at in columns.items())
        source.project(wanted).create("cells")
        names = {role: source.columns[at] for role, at in columns.items()}
        yield Columns(connection, names, lambda row: f"Row {row + 1}")


def parquet_as_text(path: Path) -> str:
    with database() as (connection, folder), _parquet(connection, path) as source:
        source.write_csv(str(folder / "table.csv"), header=True)
        return read_text(folder / "table.csv")


@contextmanager
def _parquet(connection: "DuckDBPyConnection", path: Path) -> Iterator["DuckDBPyRelation"]:
    import duckdb

    try:
        source = connection.read_parquet(glob.escape(str(path.resolve())), hive_partitioning=False)
        _check_rows(len(source))
        yield source
    except (duckdb.Error, UnicodeError, RuntimeError) as error:  # the last two for bad text
        reason = str(error).partition("\n")[0][:200]
        raise ModelError(f"This is not a whole Parquet file ({reason}).") from None


def _check_rows(count: int) -> None:
    if count > MAX_ROWS:
        raise ModelError(
            f"The table has {count:,} rows, past the limit of {MAX_ROWS:,}. "
            "Use UMB for a model this large."
        )
