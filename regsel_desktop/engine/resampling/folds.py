"""Which rows are held out, and when."""

from dataclasses import dataclass

import numpy as np

from regsel_desktop.arrays import Flags, Ints
from regsel_desktop.engine.resampling.tasks import generator

NEVER = -1


@dataclass(frozen=True, eq=False)
class Folds:
    """`labels` has a row for each repeat, with the fold in which each row is held out, or NEVER."""

    labels: Ints

    @property
    def each(self) -> list[tuple[int, int]]:
        return [(repeat, fold) for repeat, labels in enumerate(self.labels) for fold in range(labels.max() + 1)]

    def held_out(self, which: tuple[int, int]) -> Flags:
        return np.asarray(self.labels[which[0]] == which[1])

    @property
    def fewest_training(self) -> int:
        return len(self.labels[0]) - max(int(np.bincount(labels[labels != NEVER]).max()) for labels in self.labels)


def random_folds(groups: Ints, count: int, repeats: int, seed: int) -> Folds:
    """A group's rows stay together. Groups are numbered from 0, with none skipped."""
    return Folds(
        np.array([(generator(seed, repeat).permutation(groups.max() + 1) % count)[groups] for repeat in range(repeats)])
    )
