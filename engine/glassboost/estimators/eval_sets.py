"""Reading `eval_set`, and the lists that give each of its sets a name, weights or another role."""

from typing import Any, NamedTuple

from glassboost.errors import DataError


class EvalSet(NamedTuple):
    """Some rows as `fit` takes them, with an array or None for each role."""

    X: Any
    y: Any
    roles: dict[str, Any]


def read_eval_sets(eval_set: Any, names: Any, by_role: dict[str, Any], train: EvalSet) -> dict[str, EvalSet]:
    """Return the sets by name. `by_role` has `eval_sample_weight` and the lists like it."""
    listed = _as_list(eval_set)
    keywords = {"names": names} | {_keyword(role): values for role, values in by_role.items()}
    for keyword, values in keywords.items():
        if values is not None and not (isinstance(values, list | tuple) and len(values) == len(listed)):
            raise DataError(
                f"eval_{keyword} must be a list with one item for each of {len(listed)} eval_set."
            )
    names = (
        [f"validation_{index}" for index in range(len(listed))] if names is None else list(map(str, names))
    )
    if len(set(names)) < len(names):
        raise DataError("eval_names must all differ.")
    sets = {}
    for index, (name, (X, y, *more)) in enumerate(zip(names, listed, strict=True)):
        extra = more[0] if more else {}
        given = dict(extra) if isinstance(extra, dict) else {"sample_weight": extra}
        if unknown := given.keys() - set(map(_keyword, train.roles)):
            raise DataError(f"eval_set has {min(unknown)!r}, which is not a keyword of fit.")
        roles = {role: given.get(_keyword(role)) for role in train.roles}
        roles |= {role: each[index] for role, each in by_role.items() if each and each[index] is not None}
        if X is train.X and y is train.y:  # the training rows keep what they cannot be scored without
            roles |= {role: train.roles[role] for role in roles if roles[role] is None and role != "weight"}
        sets[name] = EvalSet(X, y, roles)
    return sets


def _keyword(role: str) -> str:
    """Return what `fit` calls a role."""
    return "sample_weight" if role == "weight" else role


def _as_list(eval_set: Any) -> list[Any]:
    """Return a list of sets, from such a list or from one set."""
    if eval_set is None:
        return []
    if isinstance(eval_set, list | tuple):
        if all(isinstance(each, list | tuple) and len(each) in (2, 3) for each in eval_set):
            return list(eval_set)
        if len(eval_set) in (2, 3):
            return [eval_set]
    raise DataError("eval_set must be a list such as [(X, y)].")
