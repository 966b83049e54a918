"""One round of boosting as a list of formulas, each with the mistakes that students make in it.

A formula reads earlier results by name. So it can be run on a student's own results, which is how an error
that was carried forward is told from a new one.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from glassboost.errors import SettingError
from glassboost.model.tree import Rule
from glassboost.teaching.questions import is_given
from glassboost.teaching.trial import Trial

Values = Mapping[str, Any]
Formula = Callable[[Values], Any]
TIE = 1e-9


@dataclass(frozen=True)
class Quantity:
    """One number of the calculation. A `line` that is not a question marks one that is never asked for."""

    key: str
    line: str
    label: str
    formula: Formula
    mistakes: Mapping[str, Formula] = field(default_factory=dict)  # by the advice for each
    kind: Literal["number", "cut", "yes or no"] = "number"
    accepts: Callable[[float, Values], bool] | None = None  # where more than one answer is right
    slack: float = 0.9  # the tolerance, in units of the last decimal; more where several terms are rounded


class Candidate(NamedTuple):
    """The best split of a node: one that was made, or one that γ refused."""

    rule: Rule
    is_made: bool
    lead: float  # how much more it gains than the next best cut
    gain: float


def candidates(trial: Trial, round: int) -> dict[str, Candidate]:
    """Return the candidate splits of the next tree, by the path to their node: "", "L", "R" and so on."""
    nodes, found, paths = trial.next_tree(round).nodes, {}, {0: ""}
    for node in (each for each in nodes if each.depth < trial.knobs["max_depth"]):
        path, inspection = paths[node.index], trial.inspect(round, node.index)
        if node.left is not None and node.right is not None:
            paths |= {node.left: f"{path}L", node.right: f"{path}R"}
        option = inspection.chosen or (
            inspection.rejected_split if inspection.rejected_by == "gamma" else None
        )
        if option:
            gains = np.sort(np.concatenate([it.curve.gains[it.curve.allowed] for it in inspection.options]))
            lead = gains[-1] - gains[-2] if len(gains) > 1 else np.inf
            found[path] = Candidate(option.rule, not node.is_leaf, float(lead), option.node_gain)
    return found


def _sigmoid(raw: Any) -> Any:
    return 1 / (1 + np.exp(-raw))


class Calculation:
    """The quantities of the round that follows `round` trees, in the order in which they are worked."""

    def __init__(self, trial: Trial, round: int, asks: Sequence[str]) -> None:
        self._trial, self._round, self._y = trial, round, trial.toy.y
        self._rows, self._is_log_loss = range(len(self._y)), trial.loss.name == "log_loss"
        settings = trial.settings
        self._lambda, self._gamma, self._eta = settings.reg_lambda, settings.gamma, settings.learning_rate
        self._finds_cut, self._decides = "gains" in asks or "split" in asks, "keep" in asks
        self._shows_cut = is_given("split", asks)
        self.splits = {
            path: each for path, each in candidates(trial, round).items() if each.is_made or self._decides
        }
        if not self.splits and not {"start", "p", "g", "h"}.issuperset(asks):
            raise SettingError("The tree has no split on these rows, so there is nothing to work out.")
        parts = (self._scores, self._derivatives, self._cuts, self._splits, self._weights, self._update)
        self.quantities = [quantity for part in parts for quantity in part()]

    @property
    def layout(self) -> str:
        """The splits in words, so that the reader knows what L and R stand for."""
        sentences = []
        for path, split in self.splits.items():
            rule = str(split.rule) if path or self._shows_cut else "x ≤ the best cut"
            missing = " or missing" * bool(
                split.rule.missing_left and self._trial.toy.train[split.rule.source.name].isna().any()
            )
            among = f"Of {path}, rows" if path else "Rows"
            sentences.append(f"{among} with {rule}{missing} go to {path}L, and the others to {path}R.")
        return " ".join(sentences)

    def _key(self, name: str, row: int) -> str:
        """Return the key of a row's value. A value that must be the same in every row has only one."""
        is_shared = name in ("p", "h") and (self._round == 0 or not self._is_log_loss)
        return name if is_shared else f"{name}{row + 1}"

    def _column(self, name: str, values: Values, rows: Any = None) -> np.ndarray:
        return np.array(
            [values[self._key(name, row)] for row in (self._rows if rows is None else rows)], float
        )

    def _each_row(
        self, name: str, formula: Callable[..., Any], mistakes: Mapping[str, Callable[..., Any]]
    ) -> Iterator[Quantity]:
        """Yield a quantity for each row. Its formulas take a function that looks up the row's values."""

        def of_row(row: int, work: Callable[..., Any], values: Values) -> Any:
            return work(lambda key: self._y[row] if key == "y" else values[self._key(key, row)])

        for key, row in {self._key(name, row): row for row in self._rows}.items():
            wrong = {advice: partial(of_row, row, each) for advice, each in mistakes.items()}
            label = "every row" if key == name else f"row {row + 1}"
            yield Quantity(key, name, label, partial(of_row, row, formula), wrong)

    def _scores(self) -> Iterator[Quantity]:
        y, mean = self._y, self._y.mean()
        start = mean
        mistakes = {
            "That is the sum of y. Divide by the number of rows.": y.sum(),
            "That is the median. Under squared error, the best constant is the mean.": np.median(y),
        }
        if self._is_log_loss:
            start = np.log(odds := mean / (1 - mean))
            mistakes = {
                "That is the share of class 1. F is its log-odds, ln (p ÷ (1 − p)).": mean,
                "Those are the odds. Take their natural logarithm.": odds,
                "Use the natural logarithm, not the one to base 10.": np.log10(odds),
                "Check the sign: the odds are class 1 over class 0.": -start,
            }
        wrong = {advice: constant(value) for advice, value in mistakes.items()}
        yield Quantity("start", "start", "F_0", constant(start), wrong)
        for row, score in enumerate(self._trial.scores[self._round]):
            yield Quantity(f"F{row + 1}", "", "", constant(score) if self._round else lambda v: v["start"])

    def _derivatives(self) -> Iterator[Quantity]:
        if not self._is_log_loss:
            mistakes = {
                "Check the sign: g = F − y, and the residual is −g.": lambda r: r("y") - r("F"),
                "The loss has a ½, which cancels the 2.": lambda r: 2 * (r("F") - r("y")),
                "That is the row's loss, not its slope.": lambda r: (r("F") - r("y")) ** 2 / 2,
            }
            yield from self._each_row("g", lambda r: r("F") - r("y"), mistakes)
            yield from self._each_row(
                "h", lambda r: 1, {"The loss has a ½, which cancels the 2.": lambda r: 2}
            )
            return
        mistakes = {"That is 1 − p. Check the sign in exp(−F).": lambda r: _sigmoid(-r("F"))}
        yield from self._each_row("p", lambda r: _sigmoid(r("F")), mistakes)
        mistakes = {
            "Check the sign: g = p − y.": lambda r: r("y") - r("p"),
            "Use the probability p, not the score F.": lambda r: r("F") - r("y"),
        }
        yield from self._each_row("g", lambda r: r("p") - r("y"), mistakes)
        mistakes = {
            "h = 1 holds only for squared error. Here h = p (1 − p).": lambda r: 1,
            "That is p. Multiply it by 1 − p.": lambda r: r("p"),
            "Check the sign: h = p (1 − p) is positive.": lambda r: r("p") * (r("p") - 1),
        }
        yield from self._each_row("h", lambda r: r("p") * (1 - r("p")), mistakes)

    def _gain(self, key: str, line: str, label: str, sums: Formula) -> Quantity:
        """Return the gain of a split, whose G_L, H_L, G_R and H_R come from `sums`."""

        def gain(
            values: Values,
            half: float = 0.5,
            lambdas: int = 1,
            gammas: int = 1,
            parents: int = 1,
            power: int = 2,
        ) -> Any:
            G_L, H_L, G_R, H_R = sums(values)
            sides = (G_L, H_L), (G_R, H_R), (G_L + G_R, H_L + H_R)
            left, right, parent = (G**power / (H + lambdas * self._lambda) for G, H in sides)
            return half * (left + right - parents * parent) - gammas * self._gamma

        mistakes: dict[str, Formula] = {
            "The ½ is missing.": partial(gain, half=1),
            "λ is missing from the denominators.": partial(gain, lambdas=0),
            "γ has not been subtracted.": partial(gain, gammas=0),
            "The parent's term, G²/(H + λ), has not been subtracted.": partial(gain, parents=0),
            "Subtract the parent's term, rather than adding it.": partial(gain, parents=-1),
            "Subtract γ after halving, not before.": lambda v: gain(v) + self._gamma / 2,
            "Both the ½ and λ are missing.": partial(gain, half=1, lambdas=0),
            "Both the ½ and γ are missing.": partial(gain, half=1, gammas=0),
            "Each G must be squared.": partial(gain, power=1),
            "Check the sign: the gain is the fall in the loss.": lambda v: -gain(v),
        }
        return Quantity(key, line, label, gain, mistakes, slack=1.5)

    def _cuts(self) -> Iterator[Quantity]:
        """Yield the gain of each cut of x and the best of them, if the reader is to find that."""
        if not self._finds_cut:
            return
        x, curve = self._trial.toy.train["x"].to_numpy(), self._trial.inspect(self._round).options[0].curve
        cuts = curve.positions[curve.allowed & np.isfinite(curve.positions)]

        def sums(cut: float, values: Values) -> list[Any]:
            sides = np.flatnonzero(x <= cut), np.flatnonzero(x > cut)
            return [self._column(name, values, rows).sum() for rows in sides for name in "gh"]

        def gains(values: Values) -> np.ndarray:
            return np.array([values[f"cut{at + 1}"] for at in range(len(cuts))])

        def is_best(typed: float, values: Values) -> bool:
            best = cuts[gains(values) >= gains(values).max() - TIE]
            return any(((x <= typed) == (x <= cut)).all() for cut in best)

        def best(values: Values) -> float:
            made = self.splits[""].rule.threshold  # of cuts that tie
            return made if is_best(made, values) else cuts[gains(values).argmax()]

        for at, cut in enumerate(cuts):
            yield self._gain(f"cut{at + 1}", "gains", f"x ≤ {cut:g}".replace("-", "−"), partial(sums, cut))
        mistakes: dict[str, Formula] = {
            "That cut gains least. The best one gains most.": lambda v: cuts[gains(v).argmin()]
        }
        yield Quantity("split", "split", "x ≤", best, mistakes, "cut", is_best)

    def _rows_of(self, path: str, values: Values) -> np.ndarray:
        """Return the rows in a node, following the reader's own cut if there is one."""
        inside = np.ones(len(self._y), bool)
        for depth, side in enumerate(path):
            rule = self.splits[path[:depth]].rule
            x = self._trial.toy.train[rule.source.name].to_numpy()
            cut = values["split"] if self._finds_cut and not depth else rule.threshold
            inside &= np.where(np.isnan(x), rule.missing_left, x <= cut) == (side == "L")
        return np.flatnonzero(inside)

    def _sum(self, name: str, path: str, values: Values, measure: Any = np.sum) -> Any:
        column = self._column(name.lower(), values, self._rows_of(path, values))
        return measure(column) if len(column) else np.float64(0)

    def _splits(self) -> Iterator[Quantity]:
        def sums(path: str, values: Values) -> list[Any]:
            return [values[f"{name}_{path}{side}"] for side in "LR" for name in "GH"]

        for path in self.splits:
            for side, other in ("LR", "RL"):
                for name in "GH":
                    total = partial(self._sum, name, path + side)
                    mistakes: dict[str, Formula] = {
                        "That is the other side's sum.": partial(self._sum, name, path + other),
                        f"That is the mean of {name.lower()}. Take the sum.": partial(total, measure=np.mean),
                    }
                    if name == "H":
                        mistakes["That is the number of rows. Add up their h."] = partial(total, measure=len)
                    else:
                        sign = {"Check the sign: add up g, not the residuals.": _negated(total)}
                        mistakes = sign | mistakes
                    key = f"{name}_{path}{side}"
                    yield Quantity(key, "sums", f"{name}_({path}{side})", total, mistakes)
        labels = {path: f"node {path}" if path else "root" for path in self.splits}
        for path, label in labels.items():
            yield self._gain(f"gain_{path or 'root'}", "gain", label, partial(sums, path))
        for path, label in labels.items():
            is_made = partial(_is_positive, f"gain_{path or 'root'}")
            mistakes = {"A split is made only if its gain, after γ, is above 0.": _opposite(is_made)}
            formula = is_made if self._decides else constant(1)
            yield Quantity(f"keep_{path or 'root'}", "keep", label, formula, mistakes, "yes or no")

    def _leaf_of(self, row: int, values: Values) -> str:
        path = ""
        while path in self.splits and values[f"keep_{path or 'root'}"]:
            path += "L" if row in self._rows_of(f"{path}L", values) else "R"
        return path

    def _weight(self, key: str, line: str, label: str, node: Callable[[Values], str]) -> Quantity:
        def weight(values: Values, lambdas: int = 1, counts: bool = False) -> Any:
            path = node(values)
            G, H = (values[f"{name}_{path}"] if path else self._sum(name, "", values) for name in "GH")
            return -G / ((len(self._rows_of(path, values)) if counts else H) + lambdas * self._lambda)

        mistakes: dict[str, Formula] = {
            "Check the sign: w = −G/(H + λ).": _negated(weight),
            "λ is missing from the denominator.": partial(weight, lambdas=0),
            "That has been multiplied by η already. Give the weight before η.": lambda v: (
                self._eta * weight(v)
            ),
            "Divide by H + λ, not by the number of rows.": partial(weight, lambdas=0, counts=True),
            "Use H, not the number of rows.": partial(weight, counts=True),
            "Both the minus sign and λ are missing.": _negated(partial(weight, lambdas=0)),
        }
        return Quantity(key, line, label, weight, mistakes)

    def _weights(self) -> Iterator[Quantity]:
        def of_row(row: int, weight: Formula, values: Values) -> Any:
            key = f"w_{self._leaf_of(row, values)}"
            return values[key] if key in values and not self._decides else weight(values)

        for leaf in (path + side for path in self.splits for side in "LR"):
            if leaf not in self.splits:
                yield self._weight(f"w_{leaf}", "weights", f"w_({leaf})", constant(leaf))
        for row in self._rows:
            own = self._weight(f"leaf{row + 1}", "leaf", f"row {row + 1}", partial(self._leaf_of, row))
            yield Quantity(own.key, own.line, own.label, partial(of_row, row, own.formula), own.mistakes)

    def _update(self) -> Iterator[Quantity]:
        eta, y = self._eta, self._y
        mistakes = {
            "The learning rate η is missing: new F = F + η × w.": lambda r: r("F") + r("leaf"),
            "Check the sign: add η × w to F.": lambda r: r("F") - eta * r("leaf"),
            "That is only the step. Add it to F.": lambda r: eta * r("leaf"),
        }
        if self._is_log_loss:
            mistakes["Add the step to the score F, not to p."] = lambda r: r("p") + eta * r("leaf")
        yield from self._each_row("new_F", lambda r: r("F") + eta * r("leaf"), mistakes)
        if self._is_log_loss:
            mistakes = {"That is 1 − p. Check the sign in exp(−F).": lambda r: _sigmoid(-r("new_F"))}
            yield from self._each_row("new_p", lambda r: _sigmoid(r("new_F")), mistakes)

        def loss(values: Values) -> Any:
            if not self._is_log_loss:
                return np.mean((y - self._column("new_F", values)) ** 2) / 2
            p = self._column("new_p", values)
            return -np.mean(np.log(np.where(y > 0, p, 1 - p)))

        wrong: dict[str, Formula] = {
            "That is the sum. Divide by the number of rows.": lambda v: len(y) * loss(v)
        }
        if self._is_log_loss:
            wrong["Use the natural logarithm, not the one to base 10."] = lambda v: loss(v) / np.log(10)
            wrong["Check the sign: a loss is positive."] = _negated(loss)
        else:
            wrong["The ½ is missing: a row's loss is ½ (y − F)²."] = lambda v: 2 * loss(v)
        yield Quantity("new_loss", "new_loss", "loss", loss, wrong, slack=1.5)


def constant(value: Any) -> Formula:
    """Return a formula that reads no earlier result."""
    return lambda _: value


def _negated(formula: Formula) -> Formula:
    return lambda values: -formula(values)


def _opposite(formula: Formula) -> Formula:
    return lambda values: not formula(values)


def _is_positive(key: str, values: Values) -> bool:
    return bool(values[key] > TIE)
