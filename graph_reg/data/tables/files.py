"""Files to grids of cells."""

import csv
import gzip
import io
import zipfile
import zlib
from collections import Counter
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from graph_reg.core.errors import GraphRegError
from graph_reg.data.tables.table import listing, normal

MAX_BYTES = 4 * 10**9
MAX_CELLS = 200_000_000
MAX_WORKBOOK_BYTES = 10**9
MAX_TITLE_ROWS = 20
_SEPARATORS = "\t;,| "
_SAMPLE_CHARACTERS = 2**21
_SAMPLE_ROWS = 200
_CHUNK_CELLS = 2_000_000

Grid = tuple[pd.DataFrame, str]
"""Every row of a file as text, header and title included, indexed from 1; and the separator."""


def split_sheet(source: str | Path) -> tuple[Path, str | None]:
    """`book.xlsx#edges` names a sheet."""
    path, mark, sheet = str(source).rpartition("#")
    if mark and path.lower().endswith(".xlsx"):
        return Path(path).expanduser(), sheet
    return Path(source).expanduser(), None


def check_limit(path: Path, count: int, limit: int, unit: str) -> None:
    if count > limit:
        raise GraphRegError(
            f"{path} holds more than {limit:,} {unit}; leave out columns or rows, or build a PyG "
            "Data object and pass it to GraphDataModule."
        )


def read_parquet(path: Path) -> pd.DataFrame:
    try:
        metadata = pq.read_metadata(path)
        check_limit(path, metadata.num_rows * metadata.num_columns, MAX_CELLS, "cells")
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        check_limit(path, sum(group.total_byte_size for group in groups), MAX_BYTES, "bytes")
        # Nullable types, because a blank would turn a column of long ids into rounded floats.
        return pd.read_parquet(path, dtype_backend="numpy_nullable")
    except pa.ArrowException as error:
        raise GraphRegError(f"{path} is not valid Parquet ({error}); export it again.") from error


def read_workbook(path: Path, sheet: str | None, usual_sheet: str) -> Grid:
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        check_limit(path, size, MAX_WORKBOOK_BYTES, "bytes")
        with pd.ExcelFile(path, "openpyxl") as book:
            names = list(map(str, book.sheet_names))
            matches = [name for name in names if normal(name) == normal(sheet or usual_sheet)]
            if not matches and (sheet or len(names) > 1):
                raise GraphRegError(
                    f"{path} has the sheets {listing(names)}; name one, as in {path}#{names[0]}."
                )
            cells = pd.read_excel(
                book, (matches or names)[0], header=None, dtype=str, na_filter=False
            )
    except (zipfile.BadZipFile, KeyError) as error:
        raise GraphRegError(f"{path} is not a valid workbook; save it again as .xlsx.") from error
    return cells.set_axis(cells.index + 1), ""


def read_delimited(path: Path, separator: str | None, encoding: str) -> Grid:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rb") as file:
            file.seek(MAX_BYTES)
            check_limit(path, MAX_BYTES + len(file.read(1)), MAX_BYTES, "bytes")
            file.seek(0)
            return _parse(path, io.TextIOWrapper(file, encoding), separator)
    except (UnicodeError, LookupError) as error:
        raise GraphRegError(
            f"{path} is not {encoding.removesuffix('-sig')} text; save it as UTF-8 CSV, or set "
            "--data.encoding, for example to cp1252 or utf-16."
        ) from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise GraphRegError(f"{path} is cut off or not gzip ({error}); copy it again.") from error
    except (pd.errors.ParserError, csv.Error) as error:
        cause = str(error).rpartition("error: ")[2].strip()
        raise GraphRegError(
            f"{path}: {cause}; put cells that hold the separator in quotes, and close every quote."
        ) from error


def _parse(path: Path, text: IO[str], separator: str | None) -> Grid:
    lines = text.read(_SAMPLE_CHARACTERS).split("\n")
    if text.read(1):
        lines.pop()
    lines = [line for line in lines if line.strip()][:_SAMPLE_ROWS]
    if not lines or "\0" in lines[0]:
        raise GraphRegError(f"{path} holds no rows of text; export it again as UTF-8 CSV.")
    widths = {candidate: _widths(lines, candidate) for candidate in separator or _SEPARATORS}
    separator = max(widths, key=lambda candidate: _fitness(widths[candidate]))
    if _fitness(widths[separator])[0] == 0:
        separator = ","
    width = max(widths.get(separator, [1]))
    text.seek(0)
    chunks, rows = [], 0
    for chunk in pd.read_csv(
        text,
        sep=r"\s+" if separator == " " else separator,
        names=range(width),
        dtype="str",
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
        chunksize=max(1, _CHUNK_CELLS // width),
        low_memory=False,
    ):
        rows += len(chunk)
        check_limit(path, rows * width, MAX_CELLS, "cells")
        chunks.append(chunk)
    return pd.concat(chunks).set_axis(pd.RangeIndex(1, rows + 1)), separator


def _widths(lines: list[str], separator: str) -> list[int]:
    # Under a wrong separator, a whole wide row is one cell.
    csv.field_size_limit(max(csv.field_size_limit(), _SAMPLE_CHARACTERS))
    if separator == " ":
        lines = [line.strip() for line in lines]
    return [len(row) for row in csv.reader(lines, delimiter=separator, skipinitialspace=True)]


def _fitness(widths: list[int]) -> tuple[int, int]:
    """A true separator splits the rows evenly, and leaves the fewest of them to be titles.

    Failing that, it splits the header and some rows, as when blank cells at the end are left out.
    """
    usual = Counter(widths[len(widths) // 2 :]).most_common(1)[0][0]
    titles = next(number for number, width in enumerate(widths) if width >= usual)
    body = widths[titles:]
    if (
        usual > 1
        and titles <= MAX_TITLE_ROWS
        and sum(w != usual for w in body[1:]) <= len(body) / 5
    ):
        return (2 if titles == 0 or len(body) > 1 else 0), -titles
    return int(widths[0] > 1 and max(widths[1:], default=0) == widths[0]), 0
