"""Which rows are held out, and when."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regsel_desktop.arrays import Flags, Ints
from regsel_desktop.engine.resampling.tasks import generator

NEVER = -1


class Fold(NamedTuple):
    repeat: int
    label: int


@dataclass(frozen=True, eq=False)
class Folds:
    """`labels` has a row for each repeat, with the fold in which each row is held out, or NEVER."""

    labels: Ints

    @property
    def repeats(self) -> int:
        return len(self.labels)

    @property
    def each(self) -> list[Fold]:
        return [Fold(repeat, label) for repeat, labels in enumerate(self.labels) for label in range(labels.max() + 1)]

    def held_out(self, fold: Fold) -> Flags:
        return np.asarray(self.labels[fold.repeat] == fold.label)

    @property
    def fewest_training(self) -> int:
        """The rows that the largest fold leaves to fit on."""
        largest = max(int(np.bincount(labels[labels != NEVER]).max()) for labels in self.labels)
        return len(self.labels[0]) - largest


def random_folds(groups: Ints, count: int, repeats: int, seed: int) -> Folds:
    """A group's rows stay together. Groups are numbered from 0, with none skipped."""
    labels = []
    for repeat in range(repeats):
        fold_of_group = generator(seed, repeat).permutation(groups.max() + 1) % count
        labels.append(fold_of_group[groups])
    return Folds(np.array(labels))
