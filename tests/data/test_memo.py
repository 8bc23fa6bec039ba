"""What a table remembers, and when it must not."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from regsel_desktop.data.memo import Memo, MemoTopic
from regsel_desktop.design.formula import read_formula
from regsel_desktop.design.frame import build_frame
from regsel_desktop.design.matrix import build_design, reduce
from regsel_desktop.progress import Progress
from tests.support import dataset


def test_a_topic_drops_its_least_recently_used_entry_and_no_other_topics():
    memo = Memo()
    letters = MemoTopic(max_entries=2)
    other = MemoTopic()
    memo.remember(other, "a", lambda: None)
    for key in "abac":
        memo.remember(letters, key, key.upper)
    assert memo.newest_first(letters) == ["C", "A"]
    assert memo.remember(other, "a", lambda: pytest.fail("computed again")) is None


def test_threads_that_compute_at_once_get_the_same_value():
    memo = Memo()
    topic = MemoTopic()
    all_computing = threading.Barrier(4, timeout=30)

    def compute():
        all_computing.wait()
        return object()

    with ThreadPoolExecutor(4) as pool:
        found = set(pool.map(lambda _: memo.remember(topic, "key", compute), range(4)))
    assert len(found) == 1


@pytest.mark.parametrize("weights", ["w", None])
def test_a_reduction_is_not_reused_for_other_weights_of_the_same_name(weights):
    data = dataset(y=[1, 3, 2, 5], x=[1, 2, 3, 4], w=[1, 2, 1, 2])
    formula = read_formula("y ~ x", data)
    frame = build_frame(data, [formula], weights)
    columns = build_design(formula, frame).columns
    first = reduce(frame, columns, Progress())
    assert reduce(build_frame(data, [formula], weights), columns, Progress()) is first

    reweighted = replace(frame, weights=np.array([4.0, 3.0, 2.0, 1.0]))
    second = reduce(reweighted, columns, Progress())
    assert second is not first
    reweighted.weights[0] = 9
    assert reduce(reweighted, columns, Progress()) is not second
