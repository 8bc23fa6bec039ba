"""The bookkeeping of a depth-first search that can pause, and hand its oldest node to another thread."""

from typing import NamedTuple

import numpy as np

from regsel_desktop.arrays import Ints
from regsel_desktop.engine.compiled.kernel import inlined
from regsel_desktop.engine.search.states import Codes

MAX_STACK_BYTES = 1 << 28
OLDEST, END = range(2)


class Stack(NamedTuple):
    """A ring of slots, as many as a power of two. The oldest node makes way when it is full."""

    states: Codes
    nodes: Ints
    span: Ints  # OLDEST and END


def slots_for(depth: int, slot_floats: int | None) -> int:
    """How many slots hold `depth` nodes above the first, or as many as memory allows if a slot's size is given."""
    slots = 1 << (depth + 1).bit_length()
    while slot_floats and slots > 4 and 8 * slot_floats * slots > MAX_STACK_BYTES:
        slots //= 2
    return slots


def new_stack(slots: int, state: Codes, node: list[int]) -> Stack:
    """A stack that holds one node."""
    stack = Stack(np.empty((slots, len(state)), np.int8), np.empty((slots, len(node)), np.int64), np.array([0, 1]))
    stack.states[0] = state
    stack.nodes[0] = node
    return stack


def height(stack: Stack) -> int:
    """The number of nodes on the stack."""
    return int(stack.span[END] - stack.span[OLDEST])


def pop_oldest(stack: Stack) -> Codes:
    """Remove the oldest node, and give its state."""
    state: Codes = stack.states[stack.span[OLDEST] % len(stack.states)].copy()
    stack.span[OLDEST] += 1
    return state


@inlined
def can_step(stack: Stack) -> bool:
    """Whether there is a node to work on and a free slot for its child."""
    return bool(0 < stack.span[END] - stack.span[OLDEST] < len(stack.states))


@inlined
def top_and_next(stack: Stack) -> tuple[int, int]:
    """The slot of the newest node, and the free one after it."""
    return (stack.span[END] - 1) & (len(stack.states) - 1), stack.span[END] & (len(stack.states) - 1)
