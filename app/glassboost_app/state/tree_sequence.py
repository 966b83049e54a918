"""The sequence of trees that the round slider moves through."""

from dataclasses import dataclass
from functools import cached_property

import glassboost as gb


@dataclass(frozen=True)
class TreeSequence:
    """A model that is one sequence of trees, or else one member of a bag."""

    run_name: str
    whole: "gb.Model"
    member: int  # 0 outside a bag

    @property
    def is_member(self) -> bool:
        return self.whole.bag is not None

    @property
    def name(self) -> str:
        bag = self.whole.bag
        return f"{self.run_name} · {bag.member_name(self.member)}" if bag else self.run_name

    @property
    def rounds(self) -> int:
        bag = self.whole.bag
        return min(bag.members[self.member].rounds, self.whole.rounds) if bag else self.whole.rounds

    @cached_property
    def model(self) -> "gb.Model":
        """The sequence as it was trained. A member's trees are copied, so first read it in a job."""
        return self.whole.member(self.member) if self.is_member else self.whole.with_recalibration(None)
