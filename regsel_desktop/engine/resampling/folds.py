"""Which rows are held out, and when."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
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


def random_folds(groups: Ints, count: int, repeats: int, seed: int, events: Floats | None = None) -> Folds:
    """A group's rows stay together. Groups are numbered from 0, with none skipped.

    With each row's share of `events`, the folds are stratified: each gets its part of both outcomes.
    """
    labels = []
    for repeat in range(repeats):
        random = generator(seed, repeat)
        if events is None:
            fold_of_group = random.permutation(groups.max() + 1) % count
        else:
            fold_of_group = _dealt(np.bincount(groups, events) / np.bincount(groups), count, random)
        labels.append(fold_of_group[groups])
    return Folds(np.array(labels))


def _dealt(shares: Floats, count: int, random: np.random.Generator) -> Ints:
    """A fold for each share. They are dealt from the largest down, with one for every fold in each round."""
    order = np.lexsort((random.random(len(shares)), -shares))
    count = min(count, len(shares))
    rounds = np.tile(np.arange(count), (len(shares) // count + 1, 1))
    folds = np.empty(len(shares), np.int64)
    folds[order] = random.permuted(rounds, axis=1).ravel()[: len(shares)]
    return folds
