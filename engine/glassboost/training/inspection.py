"""Explaining why a node was split as it was, or why it is a leaf."""

from dataclasses import dataclass, replace

import numpy as np

from glassboost.kernels.gains import side_score
from glassboost.kernels.records import Stop
from glassboost.model.model import Model
from glassboost.model.tree import Node, Rule, make_rule
from glassboost.settings import Settings
from glassboost.training.leaf_weights import newton_steps
from glassboost.training.node_histograms import NodeHistograms, Scan
from glassboost.training.validation_gains import validation_gains


@dataclass(frozen=True)
class Side:
    """The sums over a node's rows, or over one side of a split, of the rows that were drawn for the tree.

    Attributes
    ----------
    G, H : float
        The sums of the gradients and of the Hessians.
    rows : int
        The number of rows.
    weight : float
        The weight that these rows get as a leaf, before the learning rate.
    score : float
        G²/(H + λ). With α or bounds, it is twice the fall in the penalised loss at `weight`.
    """

    G: float
    H: float
    rows: int
    weight: float
    score: float


@dataclass(frozen=True)
class Curve:
    """The gain of every cut of one feature.

    Attributes
    ----------
    positions : ndarray of shape (cuts,)
        The thresholds; for a set of categories, 1, 2, 3 and so on.
    labels : list of str or None
        For a set: the categories, in the order in which they join the left side.
    gains : ndarray of shape (cuts,)
        The gain of each cut, after γ.
    allowed : ndarray of bool, of shape (cuts,)
        Whether the limits and constraints allow each cut.
    """

    positions: np.ndarray
    labels: list[str] | None
    gains: np.ndarray
    allowed: np.ndarray


@dataclass(frozen=True)
class SplitOption:
    """The best split of a node on one feature.

    Attributes
    ----------
    rule : Rule
        The test that sends a row left.
    gain : float
        The gain that the grower compares: after γ and, in a symmetric tree, summed over the level.
    node_gain : float
        The gain at this node alone, as the tree would store it.
    left, right : Side
        The sums over each side.
    offered : bool
        Whether column subsampling let the node use this feature.
    allowed : bool
        Whether the limits and constraints allow the split.
    curve : Curve
        The gain of each of the feature's cuts.
    barred_by : str
        The setting whose constraint rules out every split on this feature here, if one does.
    """

    rule: Rule
    gain: float
    node_gain: float
    left: Side
    right: Side
    offered: bool
    allowed: bool
    curve: Curve
    barred_by: str = ""

    @property
    def column(self) -> str:
        """The name of the column that the split reads, or of the first of several."""
        return self.rule.source.name


@dataclass(frozen=True)
class Inspection:
    """What the grower saw at one node of a tree. `Run.inspect` returns it.

    Attributes
    ----------
    node : Node
        The node.
    settings : Settings
        The settings that trained its round.
    criterion : str
        A sentence that says how splits were compared.
    is_symmetric : bool
        Whether its split was chosen for its whole level. It is False for a leaf.
    is_plain : bool
        Whether the gain is free of α, bounds and constraints.
    bounds : tuple of float
        The lowest and the highest weight that the node may have.
    whole : Side
        The sums over all the node's rows.
    options : list of SplitOption
        Each feature's best split: the allowed ones first, by falling gain.
    split_cost : float
        The γ that was subtracted from each `node_gain`. It is 0 where a model of format 1 paid γ by level.
    chosen : SplitOption or None
        The split that was made; None for a leaf.
    validation_gain : float or None
        What that split gains on the validation rows, if there are any.
    validation_rows : int
        The number of validation rows that reach the split.
    rejected_split : SplitOption or None
        For a leaf: the best split that was not made.
    rejected_by : str
        For a leaf: the setting or other reason that ruled that split out.
    verdict : str
        For a leaf: the same as a sentence.
    leaf_rule : str
        For a leaf: a sentence that says how its weight was found.
    leaf : Side or None
        For a leaf: its weight, with the sums of the true gradients and Hessians.
    leaf_is_newton : bool
        For a leaf: whether its weight is exactly −G/(H + λ).
    """

    node: Node
    settings: Settings
    criterion: str
    is_symmetric: bool
    is_plain: bool
    bounds: tuple[float, float]
    whole: Side
    options: list[SplitOption]
    split_cost: float = 0.0
    chosen: SplitOption | None = None
    validation_gain: float | None = None
    validation_rows: int = 0
    rejected_split: SplitOption | None = None
    rejected_by: str = ""
    verdict: str = ""
    leaf_rule: str = ""
    leaf: Side | None = None
    leaf_is_newton: bool = False


VERDICTS = {
    "": "Its rows cannot be divided in any way that lowers the loss.",
    "no gain": "No split of its rows lowers the loss.",
    "gamma": "Its best split has no gain left once γ is taken off.",
    "max_depth": "Its best split would go past the greatest depth.",
    "max_leaves": "Other leaves had better splits, and used up the leaf budget.",
    "min_child_weight": "Its best split would leave one side with less H than min_child_weight.",
    "min_child_samples": "Its best split would leave one side with fewer rows than min_child_samples.",
    "monotone_constraints": "Its best split would go against a monotone constraint.",
    "interaction_constraints": "Its best split is on a column that may not interact with those above it.",
    "grow_policy": "Its level shares another split, which here would break a limit or gain nothing after γ.",
    "column sampling": "Its best split is on a column that was not drawn for it.",
}


class Inspector:
    """Builds the Inspection of node `index`, in the tree of one round and output."""

    def __init__(self, histograms: NodeHistograms, model: Model, round: int, output: int, index: int) -> None:
        self._histograms, self._model, self._output, self._index = histograms, model, output, index
        self._settings, self._node = histograms.state.settings, model.tree(round, output).nodes[index]
        self._is_symmetric = histograms.shares_split(index)
        is_paid_by_level = self._is_symmetric and histograms.grower.limits.splits_whole_levels
        self._split_cost = 0.0 if is_paid_by_level else self._settings.gamma
        low, high = (histograms.open_nodes[end][index] * histograms.weight_unit for end in ("low", "high"))
        self._bounds, self._rows = (float(low), float(high)), histograms.rows_in(index)
        pairs = histograms.derivatives.take(self._rows, axis=0)
        self._whole, self._columns = self._summed(pairs), pairs.T.copy()

    def inspect(self) -> Inspection:
        """Score every feature's splits at the node, and explain the split that was made or the leaf."""
        histograms, node, settings = self._histograms, self._node, self._settings
        offered = histograms.offered(self._index)
        scans = histograms.scan(self._index) if len(self._rows) else []
        barred = histograms.barred(self._index).tolist()
        options = {
            feature: self._option(within, lifted, bool(offered[feature]), barred[feature])
            for feature, (within, lifted) in enumerate(scans)
            if lifted
        }
        found = Inspection(
            node,
            settings,
            _criterion(settings, histograms.state.rows.loss.solves_leaves, self._is_symmetric),
            self._is_symmetric,
            bool(histograms.grower.limits.is_plain),
            self._bounds,
            self._whole,
            sorted(options.values(), key=lambda option: (not option.allowed, -option.gain)),
            self._split_cost,
        )
        if node.is_leaf:
            return self._with_leaf(self._with_verdict(found))
        chosen = options[
            int(histograms.state.rows.binned.feature_of[histograms.nodes["feature"][self._index]])
        ]
        on_validation = validation_gains(histograms.state, self._model.forest, self._output)
        if on_validation is None:
            return replace(found, chosen=chosen)
        gain, rows = (each[self._index] for each in on_validation)
        return replace(found, chosen=chosen, validation_gain=float(gain), validation_rows=int(rows))

    def _summed(self, pairs: np.ndarray) -> Side:
        """Return the Side of rows with these (gradient, Hessian) pairs."""
        return self._side(pairs[:, 0].sum(), pairs[:, 1].sum(), len(pairs))

    def _side(self, G: float, H: float, rows: int) -> Side:
        """Return the Side with these sums, with its leaf weight and its score."""
        weight = float(newton_steps(G, H, self._settings, self._bounds))
        score = side_score(self._settings, G, H, weight)
        return Side(float(G), float(H), int(rows), weight, float(score))

    def _option(self, within: Scan | None, lifted: Scan, offered: bool, barred_by: str) -> SplitOption:
        """Describe a feature's best split, from its scans within the limits and with the limits lifted."""
        if barred_by:
            within, offered = None, True
        scan, settings, histograms = within or lifted, self._settings, self._histograms
        record, features = scan.stump[0], histograms.state.rows.table_features
        rule = make_rule(
            record, scan.sets[0] if record["set_bytes"] else None, self._model.schema.columns, features
        )
        is_left = (histograms.leaves_of(scan.stump, scan.sets) == 1).take(self._rows)
        G, H = np.einsum("i,ji->j", is_left.astype(np.float64), self._columns)
        whole, count = self._whole, int(np.count_nonzero(is_left))
        left = self._side(G, H, count)
        rest = whole.rows - count
        right = self._side(whole.G - G, whole.H - H, rest) if rest else self._side(0, 0, 0)
        node_gain = (left.score + right.score - whole.score) / 2 - self._split_cost
        cost = 0 if self._is_symmetric else settings.gamma  # a level's scan has paid it already
        direction = histograms.grower.table.features["monotone"][record["feature"]] * (
            record["threshold"] < np.inf
        )
        if self._is_symmetric and self._fault(left, right, int(direction)):
            node_gain = 0.0
        labels = [rule.source.categories[code] for code in lifted.cuts] if record["set_bytes"] else None
        positions = np.arange(len(lifted.cuts)) + 1.0 if labels else lifted.cuts
        shown = (
            np.isfinite(lifted.gains) & np.isfinite(positions) if not labels else np.ones(len(labels), bool)
        )
        allowed = np.isfinite(within.gains) if within else np.zeros(len(shown), bool)
        gains = np.where(allowed, scan.gains, np.where(np.isfinite(lifted.gains), lifted.gains, 0)) - cost
        curve = Curve(positions[shown], labels, gains[shown], allowed[shown])
        gain = scan.gain - cost
        return SplitOption(rule, gain, node_gain, left, right, offered, within is not None, curve, barred_by)

    def _fault(self, left: Side, right: Side, direction: int | None = None) -> str:
        """Return the limit that these sides break, if any. Without a direction, they do break one."""
        if min(left.H, right.H) < self._settings.min_child_weight or not (left.rows and right.rows):
            return "min_child_weight"
        if min(left.rows, right.rows) < self._settings.min_child_samples:
            return "min_child_samples"
        is_against = direction is None or (right.weight - left.weight) * direction < 0
        return "monotone_constraints" * bool(is_against)

    def _with_verdict(self, found: Inspection) -> Inspection:
        """Add a leaf's best rejected split, and the reason for rejecting it."""
        usable = [option for option in found.options if option.allowed and option.offered]
        best = max(found.options, key=lambda option: (option.offered, option.gain), default=None)
        rejected_split = usable[0] if usable else best
        if self._node.stop in (Stop.DEPTH, Stop.LEAF_BUDGET):
            reason = "max_depth" if self._node.stop == Stop.DEPTH else "max_leaves"
        elif rejected_split is None:
            reason = "no gain" if len(self._rows) > 1 else ""
        elif usable:
            reason = (
                "grow_policy" if self._node.stop == Stop.LEVEL_SPLIT and rejected_split.gain > 0 else "gamma"
            )
        else:
            reason = (
                rejected_split.barred_by or self._fault(rejected_split.left, rejected_split.right)
                if rejected_split.offered
                else "column sampling"
            )
        return replace(
            found,
            rejected_split=rejected_split,
            rejected_by=reason,
            verdict=VERDICTS[reason] if rejected_split else self._node.stop_reason,
        )

    def _with_leaf(self, found: Inspection) -> Inspection:
        """Add a leaf's sums, and the rule that gave it its weight."""
        settings, histograms, weight = self._settings, self._histograms, self._node.weight
        pairs, steps = histograms.true_derivatives[self._rows], histograms.state.python_steps
        if steps and steps.factors is not None:
            pairs *= steps.factors[self._rows, None]
        leaf = self._summed(pairs)
        plain = -leaf.G / (leaf.H + settings.reg_lambda or 1)
        is_newton = bool(
            np.isclose(weight, plain, rtol=1e-5, atol=1e-9 * np.abs(pairs[:, 0]).sum() / (leaf.H or 1))
        )
        loss = histograms.state.rows.loss
        if histograms.grower.limits.splits_whole_levels and self._fault(self._whole, self._whole, 0):
            rule, is_newton = "It is too light for a weight of its own, so it takes its parent's.", False
        elif loss.solves_leaves:
            is_newton = False
            rule = f"It minimises the loss of its rows: the {loss.statistic} of their residuals."
            rule += " A monotone constraint may then move it." * bool(settings.monotone_constraints)
        elif is_newton:
            differs = settings.first_order or settings.ordered_boosting
            note = ", with the true G and H, not those that chose the splits" if differs else ""
            rule = f"One Newton step, −G/(H + λ){note}."
        elif np.isclose(weight, newton_steps(leaf.G, leaf.H, settings, (-np.inf, np.inf))):
            rule = "One Newton step, −G/(H + λ), after α has moved G towards zero."
        else:
            rule = "One Newton step, −G/(H + λ), held back by max_delta_step or a monotone constraint."
        return replace(found, leaf=replace(leaf, weight=weight), leaf_rule=rule, leaf_is_newton=is_newton)


def _criterion(settings: Settings, solves_leaves: bool, is_shared: bool) -> str:
    """Return the sentence that says how splits were compared."""
    is_first_order = settings.first_order or solves_leaves
    text = (
        "Squared error on the gradients: the gain with h = 1" if is_first_order else "The second-order gain"
    )
    text += ", with gradients from supporting models that have not seen the row" * settings.ordered_boosting
    text += ", on the rows that GOSS kept and reweighted" * (settings.sampling == "goss")
    text += ", on the rows drawn for this tree" * (settings.subsample < 1)
    return text + ", summed over the nodes of the level, which share one split" * is_shared + "."
