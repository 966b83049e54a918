"""What can be shown of a node that another library grew: only the numbers that its file stores."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from glassboost_app import text
from glassboost_app.plots.equations import Block, Equations, Term, TextBlock

if TYPE_CHECKING:
    from glassboost import Model
    from glassboost.model import Node, Tree


def is_imported(node: "Node") -> bool:
    """Return whether a node is from another library. None of them stores G."""
    return math.isnan(node.G)


def as_stored(tree: "Tree", model: "Model") -> "Tree":
    """Return a model's tree without the gains that the importer estimates where a library stores none."""
    if model.source is None or "gain" in model.source.statistics:
        return tree
    return replace(tree, nodes=tuple(replace(node, gain=math.nan) for node in tree.nodes))


def size_words(node: "Node") -> str:
    """Say how many rows a node has or, where they were not counted, what its cover is."""
    return f"cover {text.number(node.cover, 3)}" if node.rows is None else text.count(node.rows, "row")


def stored_facts(node: "Node") -> dict[str, str]:
    """Return the node's size and its gain, as far as they are known, by their labels."""
    facts = {} if node.rows is None else {"Rows": f"{node.rows:,}"}
    facts |= {} if math.isnan(node.H) else {"H": text.number(node.H)}
    facts = facts or {"Cover": text.number(node.cover)}
    return facts | ({} if node.is_leaf or math.isnan(node.gain) else {"Gain": text.number(node.gain, 6)})


def imported_blocks(sides: Mapping[str, "Node"], unit: str) -> list[Block]:
    """Return the node card's blocks. `sides` has a leaf, or else a split's two sides and then itself."""
    *_, node = sides.values()
    facts = [stored_facts(each) for each in sides.values()]
    lines: list[list[Term | str]] = [["", *(Term(name.lower(), color="faint", size=10) for name in sides)]]
    lines += [
        [Term(name, color="muted"), *(each[name] for each in facts)] for name in facts[-1] if name != "Gain"
    ]
    values = (text.number(each.value, signed=True) for each in sides.values())
    lines.append([Term("Value" if node.is_leaf else "Mean value", color="muted"), *values])
    if node.is_leaf:
        change = f"{'raises' if node.value > 0 else 'lowers'} the {unit} by {text.number(abs(node.value))}"
        words = [f"For each row here, it {change if node.value else f'leaves the {unit} as it is'}."]
        words.append("The model's file stores neither G nor why this leaf was not split.")
    elif math.isnan(node.gain):
        words = ["The model's file stores neither the gain nor G, so there is nothing to work out."]
    else:
        words = [f"Gain = {text.number(node.gain)}, which is half of what its library reports."]
        words.append("The model's file does not store G, so the gain cannot be worked out again.")
    spaced = ([each for term in line for each in (term, " ")] for line in lines)
    return [Equations(*spaced, shaded=(2, 4, 6)), *map(TextBlock, words)]
