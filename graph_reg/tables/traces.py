"""What a checkpoint keeps to know its nodes and edges again, such that no cell can be looked up.

A hash of a cell would not do, since anybody can hash all salaries and compare. So a trace is either
too short or too noisy to single out a value, and tells only when many agree; or it is locked with a
key that takes the whole table to work out. All arguments are arrays of 64-bit hashes.
"""

import hashlib
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtrc

Trace = dict[str, Any]
_EDGES = 1000
# How far from chance to perfect an agreement must be, and how unlikely by luck.
_AGREEMENT, _LUCK = 0.3, 1e-3
# If one value fills more than this share of a column, a true bit would all but name the cell.
_COMMON, _NOISE = 0.1, 0.25
_FILTERED = 0.8


def mixed(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A hash of each pair."""
    return pd.util.hash_array(first.view(np.uint64) ^ pd.util.hash_array(second.view(np.uint64)))


def beats_chance(hits: float, count: float, chance: float, best: float, tests: int = 1) -> bool:
    """Whether the hits are beyond luck, and well on the way from `chance` to the `best` share."""
    is_clear = hits >= count * (chance + _AGREEMENT * (best - chance)) and best > chance + 0.02
    return bool(is_clear and bdtrc(hits - 1, int(count), chance) < _LUCK / tests)


def can_tell(test: tuple[int, int, float, float]) -> bool:
    """Whether, with these arguments, half the agreement of the same nodes would beat chance."""
    _, count, chance, best = test
    return beats_chance(round(count * (chance + best) / 2), count, chance, best)


def of_cells(ids: np.ndarray, cells: np.ndarray, secret: np.random.Generator) -> Trace:
    """One bit for each cell of a column (randomised response, Warner 1965)."""
    noise = _NOISE if _shares(cells).max() > _COMMON else 0.0
    bits = (mixed(ids, cells) % 2 == 1) ^ (secret.random(len(ids)) < noise)
    return {"bits": _packed(bits), "noise": noise}


def compare_cells(
    trace: Trace, places: np.ndarray, ids: np.ndarray, cells: np.ndarray
) -> tuple[int, int, float, float]:
    """The arguments of `beats_chance`, for the nodes at these places of the trace."""
    hits = (_unpacked(trace["bits"])[places] == mixed(ids, cells) % 2).sum()
    best = 1 - trace["noise"]
    return hits, len(ids), 0.5 + (best - 0.5) * np.square(_shares(cells)).sum(), best


def of_edges(targets: np.ndarray, sources: np.ndarray) -> Trace:
    """For some edges, the target and a code that many other sources would have too."""
    some = np.linspace(0, len(targets) - 1, min(_EDGES, len(targets))).astype(int)
    degree = pd.Series(targets).isin(targets[some]).sum() / max(1, len(np.unique(targets[some])))
    modulus = max(4, round(4 * degree))
    codes = mixed(targets[some], sources[some]) % modulus
    return {"targets": targets[some].tolist(), "codes": codes.tolist(), "modulus": modulus}


def compare_edges(trace: Trace, targets: np.ndarray, sources: np.ndarray) -> tuple[int, int, float]:
    """Of the traced edges whose targets recur: how many are found, their number, and the chance."""
    then, codes = np.array(trace["targets"], np.int64), np.array(trace["codes"], np.uint64)
    is_near = pd.Series(targets).isin(then).to_numpy()
    targets, sources = targets[is_near], sources[is_near]
    degrees = pd.Series(targets).value_counts().reindex(then).dropna()
    present = mixed(targets, mixed(targets, sources) % trace["modulus"])
    chance = (1 - (1 - 1 / trace["modulus"]) ** degrees).mean() if len(degrees) else 1.0
    return np.isin(mixed(then, codes), present).sum(), len(degrees), chance


def of_set(rows: np.ndarray, secret: np.random.Generator) -> str:
    """A Bloom filter that holds half of all possible rows, and nine in ten of these."""
    bits = secret.random(8 * (len(rows) + 8)) < 0.5
    bits[rows[secret.random(len(rows)) < _FILTERED].view(np.uint64) % len(bits)] = True
    return _packed(bits)


def overlaps(trace: str, rows: np.ndarray) -> bool:
    """Whether a good part of these rows are in the set."""
    bits = _unpacked(trace)
    hits = bits[np.unique(rows.view(np.uint64) % len(bits))]
    return bool(len(hits) and bdtrc(hits.sum() - 1, len(hits), bits.mean()) < _LUCK)


def digest(*arrays: np.ndarray) -> bytes:
    return hashlib.blake2b(b"".join(each.tobytes() for each in arrays), digest_size=32).digest()


def locked(rows: np.ndarray, key: bytes) -> np.ndarray:
    """Hashes that only the key's holder can make. 0 stays 0."""
    digests = (hashlib.blake2b(row.tobytes(), digest_size=8, key=key).digest() for row in rows)
    return np.frombuffer(b"".join(digests), "<i8") * (rows != 0)


def _shares(cells: np.ndarray) -> np.ndarray:
    return np.unique(cells, return_counts=True)[1] / len(cells)


def _packed(bits: np.ndarray) -> str:
    return np.packbits(bits).tobytes().hex()


def _unpacked(text: str) -> np.ndarray:
    return np.unpackbits(np.frombuffer(bytes.fromhex(text), np.uint8))
