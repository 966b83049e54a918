"""SQL that finds a value among a column's categories, as `CategoryIndex` does."""

import re
from collections import defaultdict
from string import ascii_lowercase, ascii_uppercase

from glassboost.data import names
from glassboost.data.column import Column
from glassboost.data.names import loose, loose_index
from glassboost.model.export.other_spellings import other_spellings
from glassboost.model.export.sql_inputs import DIGITS, as_text, is_among, is_number, is_text
from glassboost.model.export.sql_lookups import choose
from glassboost.model.export.sql_query import Query
from glassboost.model.export.sql_text import case, fault, text

_ASCII_LOWER = str.maketrans(ascii_uppercase, ascii_lowercase)  # all that SQLite's lower() does
_AS_SPACE = "_\t\n\u00a0\u202f\ufeff"  # the usual ones; each takes a nested call, and SQLite's room is small


def as_name(source: str, column: Column) -> str:
    """Return a column as text. A number is refused where its text could be that of the wrong category."""
    others, written = other_spellings(column), f"CAST({source} AS TEXT)"
    doubts = []
    if others.needs_text:
        doubts.append(f"NOT {is_text(source)} AND {is_number(written)}")
    if others.has_numbers:  # a large float is written with an exponent, and SQLite writes only 15 digits
        value = f"CAST({source} AS DOUBLE)"
        is_changed = f"abs({value}) >= 1e15 OR CAST({written} AS DOUBLE) <> {value}"
        is_float = f"lower(typeof({source})) IN ('real', 'double') AND NOT {written} GLOB '*nan'"
        doubts.append(case("", {is_float: is_changed}, "FALSE"))
    refusal = fault(f"{column.name} must hold text to tell its categories apart", source, "TEXT")
    return case("", dict.fromkeys(doubts, refusal), as_text(source))


def as_label(trimmed: str) -> str:
    """Return text without a closing .0, since 1.0 is the category 1."""
    short = f"rtrim({trimmed}, '0')"
    is_whole = f"{trimmed} GLOB '*[0-9].*0' AND ltrim({short}, '-0123456789') = '.'"
    return case("", {is_whole: f"rtrim({short}, '.')"}, f"coalesce({trimmed}, '')")


def as_words(label: str) -> str:
    """Return a label in lower case, with a plain space for each underscore or other space."""
    for each in _AS_SPACE:
        label = f"replace({label}, {text(each)}, ' ')"
    return f"lower({label})"


def as_key(words: str) -> str:
    """Return words without what a model overlooks: spaces (but between digits) and a closing stop."""
    bare = case("", {f"{words} GLOB '*[a-z].'": f"rtrim({words}, '.')"}, words)
    return case("", {f"{words} GLOB '*[0-9] [0-9]*'": bare}, f"replace({bare}, ' ', '')")


def _keys(label: str) -> set[str]:
    """Return what `as_key` gives, in either database, for the usual ways to spell a label."""
    label = re.sub(f"[{_AS_SPACE}]", " ", label)
    spellings = [
        each for each in (label, label.upper(), label.lower(), label.title()) if loose(each) == loose(label)
    ]
    lowered = {lower for each in spellings for lower in (each.lower(), each.translate(_ASCII_LOWER))}
    spaced = {re.sub(r"(?<=[a-z])\.\Z", "", each) for each in lowered}
    return spaced if re.search("[0-9] [0-9]", label) else {each.replace(" ", "") for each in spaced}


def of_category(query: Query, trimmed: str, label: str, key: str, column: Column, values: list[str]) -> str:
    """Add the entry of `values` for a row's category to the query, and return its name.

    There is an entry for each category, then for missing values, then for unseen categories.
    """
    near, owners = loose_index(column.categories), defaultdict(set)
    for code, name in enumerate(column.categories):
        for each in sorted(_keys(name)):
            owners[each].add(code if near[loose(name)] == code else -1)
    by_key = {each: max(codes) if len(codes) == 1 else -1 for each, codes in owners.items()}
    exact = {"": -2} | {
        name: -2 if code != code else int(code)
        for name, code in column.index.codes.items()
        if not name.isascii() or any(by_key.get(each) != code for each in _keys(name))
    }
    # A category that counts as unseen needs no entry, unless it has a digit and could be refused as one.
    found = {
        each: values[code]
        for each, code in by_key.items()
        if code >= 0 and (values[code] != values[-1] or re.search("[0-9]", each))
    }
    other, *for_other = _of_other(query, trimmed, key, column, values)
    of_key, *for_key = choose(query, key, found, other)
    of_label, *for_label = choose(query, label, {each: values[code] for each, code in exact.items()}, of_key)
    # `as_label` would make "250" of "250.0", which may be another category.
    spelled = {name: code for code, name in enumerate(column.categories) if names.label(name) != name}
    entry = case(trimmed, {text(name): values[code] for name, code in spelled.items()}, of_label)
    return query.add(entry, trimmed, *for_label, *for_key, *for_other)


def _of_other(query: Query, trimmed: str, key: str, column: Column, values: list[str]) -> list[str]:
    """Return the entry of `values` for text that spells no category, and then any new names that it reads."""
    others, needs = other_spellings(column), list[str]()

    def refusal(wanted: str) -> str:
        return fault(f"{column.name} must hold {wanted}", trimmed, "INTEGER")

    words, unseen = defaultdict[int, set[str]](set), values[-1]
    for word, code in others.truths.items():
        words[code] |= _keys(word)
    results = {is_among(key, sorted(keys)): values[code] for code, keys in words.items()}
    if others.is_flag:
        return [case("", results, refusal("true or false"))]
    is_plain = is_number(trimmed)
    if not others.has_numbers:
        results[is_plain] = refusal("its categories in place of codes for them")
    elif others.marks != "":
        is_padded = f"{trimmed} GLOB '0*[1-9]*' OR length({trimmed}) > 15"  # a code, such as 007
        results[f"ltrim({trimmed}, {DIGITS}) = '' AND ({is_padded})"] = unseen
        is_plain += f" AND NOT {trimmed} GLOB '*.[0-9][0-9][0-9]'" * others.has_decimal_comma
        value = query.add(case("", {is_plain: f"CAST({trimmed} AS DOUBLE)"}, "NULL"), trimmed)
        differing = {each: values[code] for each, code in others.numbers if values[code] != unseen}
        whole = {int(each): entry for each, entry in differing.items() if each % 1 == 0 and abs(each) < 1e15}
        # Both sides are cast from text, so that they are rounded alike.
        rest = {f"CAST('{each!r}' AS DOUBLE)": differing[each] for each in differing if each not in whole}
        results[f"{value} IS NOT NULL"], *needs = choose(query, value, whole, case(value, rest, unseen))
    if others.marks != "":
        shape = re.sub(r"[*?\[]", r"[\g<0>]", others.shape).replace("0", "[0-9]")
        doubt = f"{trimmed} GLOB '*[0-9]*' AND NOT {trimmed} GLOB {text(shape)}"
        doubt += f" AND trim({trimmed}, {text(others.marks)}) = ''" if others.marks else ""
        results[doubt] = refusal("its categories as they were written in training")
    return [case("", results, unseen), *needs]
