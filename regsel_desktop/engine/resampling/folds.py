"""Which rows are held out, and when."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.engine.resampling.dependence import Dependence, ranks
from regsel_desktop.engine.resampling.tasks import generator

NEVER = -1
MIN_TRAINING_ROWS = 3


class Fold(NamedTuple):
    repeat: int
    label: int


@dataclass(frozen=True, eq=False)
class Folds:
    """`labels` has a row for each repeat, with the fold in which each row is held out, or NEVER."""

    labels: Ints
    is_forward: bool = False  # the folds follow each other in time, and each is predicted from what came before it
    is_stratified: bool = False

    @property
    def repeats(self) -> int:
        return len(self.labels)

    @cached_property
    def each(self) -> list[Fold]:
        return [Fold(repeat, label) for repeat, labels in enumerate(self.labels) for label in range(labels.max() + 1)]

    @property
    def have_spread(self) -> bool:
        """Whether they tell an error's variance. One fold cannot, and stratified folds are made to be too alike."""
        return len(self.each) > 1 and not self.is_stratified

    def held_out(self, fold: Fold) -> Flags:
        return np.asarray(self.labels[fold.repeat] == fold.label)

    def training(self, fold: Fold) -> Flags:
        labels = self.labels[fold.repeat]
        return np.asarray(labels < fold.label if self.is_forward else labels != fold.label)

    @property
    def fewest_training(self) -> int:
        """The rows that the worst-off fold has to fit on."""
        if self.is_forward:
            return int((self.labels[0] == NEVER).sum())
        largest = max(int(np.bincount(labels[labels != NEVER]).max()) for labels in self.labels)
        return len(self.labels[0]) - largest


def folds_among(dependence: Dependence, count: int, repeats: int, seed: int, events: Floats | None) -> Folds:
    """At most `count` folds: forward in time if the rows have periods, and otherwise at random."""
    if dependence.periods is not None:
        return forward_folds(dependence.periods, count)
    return random_folds(dependence.units, count, repeats, seed, events)


def forward_folds(periods: Ints, count: int) -> Folds:
    """A rolling origin. The earlier half of the periods is only trained on, and the rest is cut into stretches."""
    places = ranks(periods)
    tested = (int(places.max()) + 1) // 2
    first = int(places.max()) + 1 - tested
    labels = (places - first) * min(count, tested) // max(tested, 1)
    return Folds(np.where(places < first, NEVER, labels)[None], is_forward=True)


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
    return Folds(np.array(labels), is_stratified=events is not None)


def _dealt(shares: Floats, count: int, random: np.random.Generator) -> Ints:
    """A fold for each share. They are dealt from the largest down, with one for every fold in each round."""
    order = np.lexsort((random.random(len(shares)), -shares))
    count = min(count, len(shares))
    rounds = np.tile(np.arange(count), (len(shares) // count + 1, 1))
    folds = np.empty(len(shares), np.int64)
    folds[order] = random.permuted(rounds, axis=1).ravel()[: len(shares)]
    return folds
