"""Columns and feature files as unscaled blocks of features, with a row for each node.

An encoder learns what it needs in `fit_transform`, and treats a later export alike in `transform`.
Its fields are plain values, which a checkpoint stores.
"""

import re
import warnings
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import scipy.sparse

from graph_reg.core.errors import GraphRegError
from graph_reg.tables import cells, roles
from graph_reg.tables.feature_files import FeatureFile, rows_with
from graph_reg.tables.leaks import LeakGuard
from graph_reg.tables.numbers import parse_numbers
from graph_reg.tables.spelling import folded
from graph_reg.tables.table import Table, listing, normal

MAX_TOKENS = 20_000
CATEGORIES = "categories"
Block: TypeAlias = np.ndarray | scipy.sparse.sparray | pd.Series
"""A Series is text that is yet to be embedded."""


class FeatureName(NamedTuple):
    """The column that a feature comes from, and the word or value that it stands for, if any."""

    column: str
    value: str | None = None


class Source(NamedTuple):
    """What encoders read, and the notes to which they add what the user should know."""

    table: Table
    file: FeatureFile | None
    notes: list[str]

    def column(self, trained: str) -> str:
        """This table's spelling of a column of training."""
        if name := self.table.named(trained):
            return name
        raise GraphRegError(
            f"{self.table.source} has no column {trained!r}, which the model was trained on; "
            "add it, if only with blank cells."
        )

    @property
    def file_values(self) -> Any:
        assert self.file is not None
        return self.file.values


@dataclass
class Encoder(ABC):
    """`title` is the name of its column, or else says what it reads."""

    title: str
    leaks: list[str] = field(default_factory=list, kw_only=True)
    """The words or items that give the label away."""

    @property
    def block(self) -> str:
        """The name of the block that it adds to. Each block is scaled on its own."""
        return f"column {normal(self.title)}"

    def fit_transform(self, source: Source) -> Block:
        return self.transform(source)

    @abstractmethod
    def transform(self, source: Source) -> Block: ...

    def names(self, width: int) -> list[FeatureName]:
        """One for each of its features, given the width of its block."""
        return [FeatureName(self.title)] * width

    def find_leaks(self, output: Any, source: Source, guard: LeakGuard) -> None:
        """Set `leaks`. A column of categories has been judged as a whole."""
        if scipy.sparse.issparse(output) and self.block != CATEGORIES:
            names = [str(name.value) for name in self.names(output.shape[1])]
            found = guard.items(output, f"{{}} in {self.title}", list(map(repr, names)))
            self.leaks = [names[place] for place in found]

    def without_leaks(self, output: Any) -> Block:
        """Given that there are some."""
        is_kept = ~pd.Series([name.value for name in self.names(output.shape[1])]).isin(self.leaks)
        return output @ scipy.sparse.diags_array(is_kept.to_numpy(), dtype=output.dtype)


@dataclass
class DenseEncoder(Encoder):
    """A missing value becomes its column's median, and a further column records that it was."""

    fills: list[float] = field(default_factory=list)
    records_gaps: list[bool] = field(default_factory=list)

    @abstractmethod
    def read(self, source: Source) -> np.ndarray:
        """The values, with NaN for what is missing."""

    def fit_transform(self, source: Source) -> Block:
        values = self.read(source)
        has_gaps = rows_with(np.isnan, values).any()
        sample = values if has_gaps else values[:: values.size // 2**22 + 1]
        with warnings.catch_warnings(action="ignore"):  # A column may have no value at all.
            self.fills = np.nan_to_num(np.nanmedian(sample, axis=0)).tolist()
        # Columns with the same gaps, as those of a vector have, need only one record of them.
        patterns = pd.Series(map(bytes, np.packbits(np.isnan(sample), axis=0).T))
        self.records_gaps = (patterns.map(any) & ~patterns.duplicated()).tolist()
        return self._filled(values) if has_gaps else values

    def transform(self, source: Source) -> Block:
        values = self.read(source)
        check_width(values.shape[1], len(self.fills), self.block)
        if any(self.records_gaps) or rows_with(np.isnan, values).any():
            return self._filled(values)
        return values  # They may be on disk, and stay there.

    def _filled(self, values: np.ndarray) -> np.ndarray:
        gaps = np.isnan(values)
        return np.hstack([np.where(gaps, self.fills, values), gaps[:, self.records_gaps]])


@dataclass
class TokenEncoder(Encoder):
    """A feature for each token that several nodes share."""

    tokens: list[str] = field(default_factory=list)

    @abstractmethod
    def read(self, source: Source) -> cells.Tokens: ...

    def fit_transform(self, source: Source) -> Block:
        present, found = self._presence(source)
        counts = pd.Series(np.diff(present.indptr), found).sort_index()
        self.tokens = sorted(counts[counts > 1].nlargest(MAX_TOKENS).index)
        return self._known(present, found, source, "that are too rare to learn from")

    def transform(self, source: Source) -> Block:
        return self._known(*self._presence(source), source, "that the model does not know")

    def names(self, width: int) -> list[FeatureName]:
        return [FeatureName(self.title, token) for token in self.tokens]

    def _presence(self, source: Source) -> tuple[scipy.sparse.csc_array, pd.Index]:
        """Which nodes have each of the tokens that occur, and those tokens."""
        rows, tokens = self.read(source)
        codes, found = pd.factorize(tokens)
        shape = len(source.table.cells), len(found)
        return scipy.sparse.csc_array((np.ones(len(codes), bool), (rows, codes)), shape), found

    def _known(
        self, present: scipy.sparse.csc_array, found: pd.Index, source: Source, reason: str
    ) -> Block:
        places = pd.Index(found, dtype="str").get_indexer(self.tokens)
        if unused := len(found) - (places >= 0).sum():
            name = f"column {normal(self.title)}" if self.block == CATEGORIES else self.block
            source.notes.append(f"{name}: left out {unused:,} of {len(found):,} values {reason}")
        # A token that no node has takes this empty last column.
        present.resize(present.shape[0], len(found) + 1)
        return present[:, places]


@dataclass
class Numbers(DenseEncoder):
    """All columns of numbers together."""

    columns: list[str] = field(default_factory=list)

    @property
    def block(self) -> str:
        return self.title

    def read(self, source: Source) -> np.ndarray:
        names = list(map(source.column, self.columns))
        parsed = [np.asarray(parse_numbers(source.table, name, required=True)) for name in names]
        values = np.stack(parsed, axis=1)
        gaps = zip(names, np.isnan(values).sum(axis=0), strict=True)
        if counts := [f"{name} ({count:,})" for name, count in gaps if count]:
            source.notes.append(f"filled in missing numbers: {listing(counts)}")
        for name in names:
            if words := source.table.formats.gaps.get(normal(name)):
                source.notes.append(f"{name}: read {listing(list(map(repr, words)))} as missing")
        return values

    def names(self, width: int) -> list[FeatureName]:
        own = list(map(FeatureName, self.columns))
        return own + [name for name, has in zip(own, self.records_gaps, strict=True) if has]


class Vector(DenseEncoder):
    def read(self, source: Source) -> np.ndarray:
        return cells.vectors(source.table, source.column(self.title))


@dataclass
class Words(TokenEncoder):
    keeps_marks: bool = True
    """If not, a word ends at a combining mark, as it does for models of format 1."""

    def read(self, source: Source) -> cells.Tokens:
        return cells.words(folded(source.table.text(source.column(self.title))), self.keeps_marks)


class EmbeddedText(Encoder):
    def transform(self, source: Source) -> Block:
        return source.table.text(source.column(self.title))

    def find_leaks(self, output: Any, source: Source, guard: LeakGuard) -> None:
        words = Words(self.title)
        words.find_leaks(words.fit_transform(source._replace(notes=[])), source, guard)
        self.leaks = words.leaks

    def without_leaks(self, output: Any) -> Block:
        words = re.compile(rf"(?i)\s*\b({'|'.join(map(re.escape, self.leaks))})\b")
        return output.str.normalize("NFKC").map(lambda text: words.sub("", text))


class Items(TokenEncoder):
    def read(self, source: Source) -> cells.Tokens:
        lists = source.table.cells[source.column(self.title)]
        rows, items = cells.list_items(list(map(cells.items, lists)))
        return rows, items.str.casefold()


class Category(TokenEncoder):
    block = CATEGORIES

    def read(self, source: Source) -> cells.Tokens:
        return cells.categories(folded(source.table.text(source.column(self.title))))


class DenseFile(DenseEncoder):
    block = "the .npy file"

    def read(self, source: Source) -> np.ndarray:
        return source.file_values


class SparseFile(Encoder):
    block = "the .npz file"

    def transform(self, source: Source) -> Block:
        return source.file_values

    def names(self, width: int) -> list[FeatureName]:
        return [FeatureName(self.title, f"column {number}") for number in range(width)]


class IdListFile(TokenEncoder):
    block = "the .json file"

    def read(self, source: Source) -> cells.Tokens:
        return cells.list_items(source.file_values)


FILE_ENCODERS: dict[str, Any] = {".npy": DenseFile, ".npz": SparseFile, ".json": IdListFile}
ENCODERS: dict[str, Any] = {
    kind.__name__: kind
    for kind in (Numbers, Vector, Words, EmbeddedText, Items, Category, *FILE_ENCODERS.values())
}


def new_encoders(
    column_roles: dict[str, str], embeds_text: bool, file: FeatureFile | None
) -> list[Encoder]:
    """Within a role they go by name, so that the order of the columns does not matter."""
    names = sorted(column_roles, key=normal)
    numbers = [name for name in names if column_roles[name] == roles.NUMERIC]
    encoders: list[Encoder] = [Numbers("numbers", columns=numbers)] if numbers else []
    kinds: dict[str, type[Encoder]] = {
        roles.VECTOR: Vector,
        roles.TEXT: EmbeddedText if embeds_text else Words,
        roles.LIST: Items,
        roles.CATEGORY: Category,
    }
    for role, kind in kinds.items():
        encoders += [kind(name) for name in names if column_roles[name] == role]
    if file is not None:
        of_file = FILE_ENCODERS[file.suffix]
        encoders.append(of_file(of_file.block))
    return encoders


def joined_blocks(encoders: list[Encoder], outputs: list[Block]) -> dict[str, Block]:
    """The encoders' outputs by block, less the blocks that have no column."""
    parts: dict[str, list[Block]] = {}
    for encoder, output in zip(encoders, outputs, strict=True):
        parts.setdefault(encoder.block, []).append(output)
    blocks = {
        name: scipy.sparse.hstack(own) if name == CATEGORIES else own[0]
        for name, own in parts.items()
    }
    return {name: block for name, block in blocks.items() if block.shape[1:] != (0,)}


def check_width(found: int, trained: int, block: str) -> None:
    if found != trained:
        raise GraphRegError(
            f"The model was trained on {trained} columns of {block}, and now there are {found}; "
            "export the same ones."
        )
