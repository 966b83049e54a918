"""Finds rows that describe the same customer, patient or other entity.

A random split puts an entity's rows on both sides. The model then recognises the entity in the held-out rows,
and scores far better there than it will on new ones. So, unless the user says that the same entities will be
scored again, a split keeps each entity on one side.
"""

import math
import re
import warnings
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from glassboost.data.copies import BY_CHANCE, find_copies
from glassboost.data.dataset import Dataset, Roles, Subset
from glassboost.data.names import distinct_names, listed
from glassboost.data.provenance import EntityRecord
from glassboost.data.values import category_codes, floats, is_sparse, is_whole

_NOUNS = (
    "customer|cust|client|patient|subject|participant|respondent|person|individual|user|member|account|"
    "acct|employee|emp|student|applicant|borrower|subscriber|household|visitor|guest|player|donor|driver|"
    "loan|policy|policyholder|contract|device|entity"
)
_ID = "id|uid|uuid|guid|key|no|nr|num|nbr|number|ref"
_ENTITY_ID = re.compile(rf"(?:{_NOUNS}) ?(?:{_ID})|id ?(?:{_NOUNS})|.* (?:{_NOUNS}) ?id|id|uid|uuid|mrn")
_ENTITY_NOUN = re.compile(rf"(?:{_NOUNS})(?: ?name)?")
_ANY_ID = re.compile(r".* (?:id|uid|uuid|guid|key)")
_FEWEST_NAMED, _FEWEST_ENTITIES = 10, 20  # that an ID must tell apart, and that near-copies must show
_MOST_ROWS_EACH = 50  # larger groups of alike rows are categories, such as shops, which will be met again
_MOST_COLUMNS = 64  # that the search for near-copies looks at
_FEWEST_PAIRS = 40  # in the sample, which has about 200 pairs where every row has one near-copy
_TRIES = 24
_SOME, _MOST, _NEARLY_ALL, _FEW_MORE = 0.2, 0.5, 0.9, 1.25


class EntityWarning(UserWarning):
    """Warns that a split kept rows together by entity, where no finding reports it."""


@dataclass(frozen=True, eq=False)
class Entities:
    """Each row's entity, and the columns that show it."""

    codes: np.ndarray
    columns: tuple[str, ...]

    @property
    def record(self) -> EntityRecord:
        return EntityRecord(self.columns, len(pd.unique(self.codes)))


def describe_entities(columns: Sequence[str], number: int | None = None) -> str:
    """Return sentences that say how a split treats the entities which these columns identify."""
    count = "" if number is None else f"{number:,} "
    return (
        f"Rows with the same {listed(columns, 3)} look like {count}entities, such as customers. "
        "Each stays on one side of a split, so that scores hold for new ones. "
        "If the same ones will be scored again, set same_entities."
    )


def identifier_names(names: Iterable[str], ignored: Container[str] = ()) -> list[str]:
    """Return the columns whose names say that they may identify an entity.

    A feature such as `store_id` is a category that the model should learn, so only an ignored ID counts
    whatever it names.
    """
    found = []
    for name in names:
        words = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).strip().lower()
        if (
            _ENTITY_ID.fullmatch(words)
            or _ENTITY_NOUN.fullmatch(words)
            or (name in ignored and _ANY_ID.fullmatch(words))
        ):
            found.append(name)
    return found


def by_entity(subset: Subset, roles: Roles) -> tuple[Subset, Entities | None]:
    """Return the rows as a split should see them, with any entities as their groups; and those entities."""
    if (
        roles.same_entities
        or subset.group is not None
        or subset.time is not None
        or is_sparse(subset.features)
    ):
        return subset, None
    entities = by_identifier(_identifiers(subset)) or _by_near_copies(subset)
    return (replace(subset, group=_with_copies(entities.codes, subset)) if entities else subset), entities


def kept_together(subset: Subset, dataset: Dataset) -> Subset:
    """Return `by_entity`'s rows for a further split, and warn unless the dataset's own split said so."""
    grouped, entities = by_entity(subset, dataset.roles)
    if entities and not dataset.provenance.entities:
        warnings.warn(describe_entities(*entities.record), EntityWarning, stacklevel=2)
    return grouped


def _identifiers(subset: Subset) -> pd.DataFrame:
    """Return the columns that may be IDs. Rows that came as arrays have only their features."""
    if subset.identifiers is not None or not isinstance(subset.features, pd.DataFrame):
        return pd.DataFrame(subset.identifiers)
    table = subset.features.set_axis(distinct_names(subset.features.columns), axis=1)
    return table[identifier_names(table.columns)]


def by_identifier(candidates: pd.DataFrame, is_sample: bool = False) -> Entities | None:
    """Return the entities of the repeated ID that has the fewest of them. In a sample, any repeat counts."""
    found, most_distinct = [], 1 if is_sample else 0.98
    for name, values in candidates.items():
        codes, labels = category_codes(values)
        distinct, missing = len(pd.unique(codes[codes >= 0])), codes < 0
        is_amount = values.dtype.kind == "f" and not is_whole(floats(values.dropna()))
        if not is_amount and _FEWEST_NAMED <= distinct < most_distinct * (~missing).sum():
            found.append(
                (distinct, Entities(np.where(missing, len(labels) + np.cumsum(missing), codes), (name,)))
            )
    return min(found, key=lambda each: each[0])[1] if found else None


def _by_near_copies(subset: Subset) -> Entities | None:
    """Return entities where many rows agree with a few others in too many columns for coincidence."""
    table, count = pd.DataFrame(subset.features, copy=False), len(subset)
    places = _constant_columns(table, subset.target) if count >= 2 * _FEWEST_PAIRS else None
    if places is None:
        return None
    constant = table.iloc[:, places].set_axis(range(len(places)), axis=1)
    rows, originals = find_copies(constant, np.zeros(count, np.int8), _MOST_ROWS_EACH)
    if len(rows) < count * _SOME or len(pd.unique(originals)) < _FEWEST_ENTITIES:
        return None
    if len(rows) < count * _MOST and len(rows) - len(find_copies(table, subset.target)[0]) < count * _SOME:
        return None  # they are mostly whole copies, which a split keeps together anyway
    # Now that the table is known to have entities, rows with common values are taken for them too.
    codes = pd.factorize(pd.util.hash_pandas_object(constant, index=False))[0]
    codes = np.where(np.bincount(codes)[codes] > _MOST_ROWS_EACH, count + np.arange(count), codes)
    named = isinstance(subset.features, pd.DataFrame)
    return Entities(codes, tuple(str(table.columns[at]) if named else f"x{at}" for at in places))


def _constant_columns(table: pd.DataFrame, target: np.ndarray) -> np.ndarray | None:
    """Return the positions of the columns that a sample suggests are constant within an entity, if any are.

    Each try pairs the rows that agree in a few columns, taken in random order until such agreement would be
    rare by chance. If those were all constant ones, the pairs are many, and agree in the other constant
    columns too. These must be most of the columns, or else fix the target.
    """
    count, rng = len(table), np.random.default_rng(0)
    rows = np.sort(rng.choice(count, min(count, int(20 * math.sqrt(count))), replace=False))
    places = np.sort(rng.permutation(table.shape[1])[:_MOST_COLUMNS])
    sample = [*(values.array for _, values in table.iloc[rows, places].items()), target[rows]]
    codes = np.array([pd.factorize(values)[0] + 1 for values in sample], np.uint32)
    pairs = np.array([sizes @ (sizes - 1) / 2 for sizes in map(np.bincount, codes)])
    chance = np.maximum(pairs, 1) / (len(rows) * (len(rows) - 1) / 2)  # that two rows agree in a column
    is_telling, rarity, needed = chance < _NEARLY_ALL, -np.log(chance), math.log(count / BY_CHANCE)
    usable = np.flatnonzero((is_telling & (pairs >= _FEWEST_PAIRS))[:-1])
    hashes = codes * (rng.integers(2**63, size=(len(codes), 1), dtype=np.uint64) | np.uint64(1))
    best, most_pairs = None, _FEWEST_PAIRS - 1
    for _ in range(_TRIES if rarity[usable].sum() >= needed else 0):
        order = rng.permutation(usable)
        keys = hashes[order[: np.cumsum(rarity[order]).searchsorted(needed) + 1]].sum(axis=0)
        by_key = np.argsort(keys)
        equal = np.flatnonzero(np.diff(keys[by_key]) == 0)
        if len(equal) > most_pairs:
            agreement = (codes[:, by_key[equal]] == codes[:, by_key[equal + 1]]).mean(axis=1)
            is_constant = is_telling & (agreement - chance > _NEARLY_ALL * (1 - chance))
            is_most = is_constant[:-1].sum() >= _MOST * is_telling[:-1].sum()
            are_copies = (is_constant == is_telling).all()  # a split keeps those together anyway
            if (is_most or is_constant[-1]) and not are_copies:
                best, most_pairs = np.flatnonzero(is_constant[:-1]), len(equal)
    return places[best] if best is not None and _are_set_apart(hashes[best]) else None


def _are_set_apart(hashes: np.ndarray) -> bool:
    """Return whether rows that agree in all but one of these columns seldom differ in that one.

    So it is with entities, apart from one column that may be their key. Where rows only coincide, as in a
    table of few-valued or related columns, many more of them differ in a single column.
    """

    def pairs(keys: np.ndarray) -> float:
        sizes = np.unique(keys, return_counts=True)[1]
        return float(np.minimum(sizes - 1, _MOST_ROWS_EACH) @ sizes)

    whole = hashes.sum(axis=0)
    most = _FEW_MORE * pairs(whole)
    return len(hashes) > 1 and sum(pairs(whole - column) > most for column in hashes) <= 1


def _with_copies(codes: np.ndarray, subset: Subset) -> np.ndarray:
    """Return the entities, joined where a row of one is a copy of a row of another."""
    rows, originals = find_copies(subset.features, subset.target)
    if (codes[rows] == codes[originals]).all():
        return codes
    return connected_components(codes[rows], codes[originals], codes.max() + 1)[codes]


def connected_components(first: np.ndarray, second: np.ndarray, nodes: int) -> np.ndarray:
    """Return each node's component, given the ends of the edges. They are numbered by their lowest nodes."""
    roots = np.arange(nodes)
    while (is_apart := roots[first] != roots[second]).any():
        first, second = roots[first[is_apart]], roots[second[is_apart]]
        np.minimum.at(roots, np.maximum(first, second), np.minimum(first, second))
        while (roots != (higher := roots[roots])).any():
            roots = higher
    return np.unique(roots, return_inverse=True)[1].astype(np.int32)
