"""Files to grids of cells."""

import csv
import io
import itertools
import re
import zipfile
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from graph_reg.core.errors import GraphRegError
from graph_reg.tables.table import listing, normal

MAX_BYTES = 4 * 10**9
MAX_CELLS = 200_000_000
MAX_PARSED_BYTES = 10**9
MAX_TITLE_ROWS = 20
_SEPARATORS = "\t;,| "
_SAMPLE_CHARACTERS = 2**21
_SAMPLE_ROWS = 200
_VERSIONED = {
    "_delta_log": "a Delta",
    ".hoodie": "a Hudi",
    "metadata/*.metadata.json": "an Iceberg",
}

Grid = tuple[pd.DataFrame, str]
"""Every row of a file as text, header and title included; and the separator."""


def split_sheet(source: str | Path) -> tuple[Path, str | None]:
    """`book.xlsx#edges` names a sheet."""
    path, mark, sheet = str(source).rpartition("#")
    if mark and path.lower().endswith(".xlsx"):
        return Path(path).expanduser(), sheet
    return Path(source).expanduser(), None


def check_limit(path: Path | str, count: int, limit: int, unit: str) -> None:
    if count > limit:
        raise GraphRegError(
            f"{path} holds more than {limit:,} {unit}; leave out columns or rows, or build a PyG "
            "Data object and pass it to GraphDataModule."
        )


def check_size(path: Path, limit: int) -> None:
    """Of the file as it is once unpacked."""
    size = 0
    with _bytes(path) as file:
        while block := file.read(2**22):
            check_limit(path, size := size + len(block), limit, "bytes")


def read_parquet(path: Path) -> pd.DataFrame:
    """A file, or a folder of parts with all the columns that any of them has."""
    from pyarrow import dataset  # Slow to import, and only Parquet needs it.

    for log, kind in _VERSIONED.items():
        if any(path.glob(log)):
            raise GraphRegError(
                f"{path} is {kind} table, whose files also hold deleted rows; export its current "
                "version as plain Parquet."
            )
    try:
        whole = dataset.dataset(path, partitioning="hive")
        parts = list(whole.get_fragments())
        schemas = [whole.schema, *(part.physical_schema for part in parts)]
        schema = pa.unify_schemas(schemas, promote_options="permissive")
        check_limit(path, whole.count_rows() * len(schema), MAX_CELLS, "cells")
        size = sum(group.total_byte_size for part in parts for group in part.row_groups)
        check_limit(path, size, MAX_BYTES, "bytes")
        # Nullable types, because a blank would turn a column of long ids into rounded floats.
        cells = pd.read_parquet(
            path, dtype_backend="numpy_nullable", schema=schema, partitioning="hive"
        )
    except pa.ArrowException as error:
        raise GraphRegError(f"{path} is not valid Parquet ({error}); export it again.") from error
    in_parts = {name for each in schemas[1:] for name in each.names}
    return cells.astype({name: "category" for name in cells if name not in in_parts})


def read_workbook(path: Path, sheet: str | None, usual_sheet: str) -> Grid:
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        check_limit(path, size, MAX_PARSED_BYTES, "bytes")
        with pd.ExcelFile(path, "openpyxl") as book:
            names = list(map(str, book.sheet_names))
            matches = [name for name in names if normal(name) == normal(sheet or usual_sheet)]
            if not matches and (sheet or len(names) > 1):
                raise GraphRegError(
                    f"{path} has the sheets {listing(names)}; name one, as in {path}#{names[0]}."
                )
            cells = pd.read_excel(
                book, (matches or names)[0], header=None, dtype=object, na_filter=False
            )
    except (zipfile.BadZipFile, KeyError) as error:
        raise GraphRegError(f"{path} is not a valid workbook; save it again as .xlsx.") from error
    return cells.map(_as_shown).astype("str"), ""


def _as_shown(cell: Any) -> str:
    """A workbook's numbers are floats. Past their last digit it shows zeros, and pandas noise."""
    if type(cell) is int and abs(cell) > 2**53:
        return f"{Decimal(repr(float(cell))):f}"
    return "#N/A" if pd.isna(cell) else str(cell)  # pandas reads every error cell as NaN.


def read_delimited(path: Path, separator: str | None, encoding: str) -> Grid:
    # Under a wrong separator, a whole wide row is one cell.
    csv.field_size_limit(max(csv.field_size_limit(), _SAMPLE_CHARACTERS))
    try:
        with _text(path, encoding) as text:
            lines = text.read(_SAMPLE_CHARACTERS).split("\n")
            lines = [line for line in lines[: -1 if text.read(1) else None] if line.strip()]
        if not lines or "\0" in lines[0]:
            raise GraphRegError(f"{path} holds no rows of text; export it again as UTF-8 CSV.")
        sample = lines[:_SAMPLE_ROWS]
        widths = {mark: list(map(len, _rows(sample, mark))) for mark in separator or _SEPARATORS}
        separator = max(widths, key=lambda mark: _fitness(widths[mark]))
        if len(widths) > 1 and _are_aligned(sample):
            raise GraphRegError(
                f"{path} has its columns aligned by runs of spaces, and cells that are blank or "
                "hold spaces; save it as CSV, as pandas.read_fwf(path).to_csv does."
            )
        separator = separator if _fitness(widths[separator])[0] else ","
        width = Counter(widths.get(separator, [1])).most_common(1)[0][0]
        count = _count_lines(path, width)
        is_plain = count > _SAMPLE_ROWS and f'{separator} "' not in "".join(sample)
        grid = _regular_grid(path, separator, encoding, width, count) if is_plain else None
        return _ragged_grid(path, separator, encoding) if grid is None else grid, separator
    except (UnicodeError, LookupError) as error:
        raise GraphRegError(
            f"{path} is not {encoding.removesuffix('-sig')} text; save it as UTF-8 CSV, or set "
            "--data.encoding, for example to cp1252 or utf-16."
        ) from error
    except csv.Error as error:
        raise GraphRegError(f"{path}: {error}; close every quote.") from error
    except OSError as error:
        raise GraphRegError(f"{path} is cut off or unreadable ({error}); copy it again.") from error


def _bytes(path: Path) -> IO[bytes]:
    return pa.input_stream(path, "gzip" if path.suffix.lower() in (".gz", ".gzip") else "detect")


def _text(path: Path, encoding: str) -> IO[str]:
    return io.TextIOWrapper(_bytes(path), encoding)


def _count_lines(path: Path, width: int) -> int:
    """The number of lines. A table past the limits is refused here, before it is parsed."""
    size, count, last = 0, 0, b""
    check_limit(path, path.stat().st_size, MAX_BYTES, "bytes")
    with _bytes(path) as file:
        while block := file.read(2**22):
            size, last = size + len(block), block[-1:]
            count += block.count(b"\n") or block.count(b"\r")
            check_limit(path, size, MAX_BYTES, "bytes")
            check_limit(path, count * width, MAX_CELLS, "cells")
    return count + (last not in b"\r\n")


def _rows(lines: Iterable[str], separator: str, **dialect: Any) -> Any:
    lines = map(str.strip, lines) if separator == " " else lines
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, **dialect)


def _regular_grid(
    path: Path, separator: str, encoding: str, width: int, count: int
) -> pd.DataFrame | None:
    """Arrow's fast reading, for a file in which each line below the first few is one full row."""
    with _text(path, encoding) as text:
        head = list(_rows(itertools.islice(text, MAX_TITLE_ROWS + 1), separator))
    names = list(map(str, range(width)))
    with suppress(pa.ArrowInvalid), _bytes(path) as file:
        body = pyarrow.csv.read_csv(
            file,
            pyarrow.csv.ReadOptions(
                skip_rows=len(head), column_names=names, encoding=encoding.removesuffix("-sig")
            ),
            pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        ).to_pandas()
        has_runs = separator == " " and body.eq("").any(axis=None)  # Several spaces are one.
        if len(head) == MAX_TITLE_ROWS + 1 == count - len(body) and not has_runs:
            parts = [_padded(head), body.set_axis(range(width), axis=1)]
            return pd.concat(parts, ignore_index=True)
    return None


def _ragged_grid(path: Path, separator: str, encoding: str) -> pd.DataFrame:
    with _text(path, encoding) as text:
        lines = text.readlines()
    rows = list(_rows(lines, separator))
    if len(rows) < len(lines):  # A cell spans lines, or a stray quote has swallowed them.
        unquoted = list(_rows(lines, separator, quoting=csv.QUOTE_NONE))
        are_rows = len({len(row) for row in unquoted if len(row) > 1}) == 1
        are_rows &= sum(len(row) > 1 for row in unquoted) > sum(len(row) > 1 for row in rows)
        if are_rows and separator == "\t":
            rows = unquoted
        elif are_rows or not _is_well_quoted(lines, separator):
            row = next((n for n, cells in enumerate(rows, 1) if "\n" in "".join(cells)), 1)
            raise GraphRegError(
                f"{path}, row {row}: a quote runs on into later rows; close every quote, and "
                "double those within a cell."
            )
    check_limit(path, len(rows) * max(map(len, rows)), MAX_CELLS, "cells")
    return _padded(rows)


def _padded(rows: list[list[str]]) -> pd.DataFrame:
    return pd.DataFrame(dict(enumerate(itertools.zip_longest(*rows, fillvalue=""))), dtype="str")


def _is_well_quoted(lines: list[str], separator: str) -> bool:
    with suppress(csv.Error):
        return bool(list(_rows(lines, separator, strict=True)))
    return False


def _are_aligned(lines: list[str]) -> bool:
    """Whether the lines are padded into columns that splitting at each space would mix up."""
    padded = [line.rstrip() for line in lines if re.search(r"\S  +\S", line) and line[:2] != "# "]
    if len(padded) < 0.6 * len(lines) or re.search(r"[\t;,|\"]", padded[0]):
        return False
    count, last = len(padded[0].split()), padded[0].rindex(" ")
    return any(
        len(line.split()) > count or (len(line.split()) < count and len(line) > last + 1)
        for line in padded
        if len(re.split("  +", line.strip())) <= count
    )


def _fitness(widths: list[int]) -> tuple[int, int]:
    """A true separator splits the rows evenly, and leaves the fewest of them to be titles.

    Failing that, it splits the header and some rows, as when blank cells at the end are left out.
    """
    usual = Counter(widths[len(widths) // 2 :]).most_common(1)[0][0]
    titles = next(number for number, width in enumerate(widths) if width >= usual)
    body = widths[titles:]
    is_even = sum(width != usual for width in body[1:]) <= len(body) / 5
    if usual > 1 and titles <= MAX_TITLE_ROWS and is_even:
        return (2 if titles == 0 or len(body) > 1 else 0), -titles
    return int(widths[0] > 1 and max(widths[1:], default=0) == widths[0]), 0
