"""The bookkeeping of a depth-first search that can pause, and hand its oldest node to another thread."""

from typing import NamedTuple

import numpy as np

from regsel_desktop.arrays import Ints
from regsel_desktop.engine.compiled.simd import inlined
from regsel_desktop.engine.search.states import Codes

MOST_BYTES = 1 << 28
OLDEST, END = range(2)


class Stack(NamedTuple):
    """A ring of slots, as many as a power of two. The oldest node makes way when it is full."""

    states: Codes
    nodes: Ints
    span: Ints  # OLDEST and END


def slots_for(depth: int, slot_floats: int | None) -> int:
    """Room for so many nodes above the first, or for as many as memory allows if a slot's size is given."""
    slots = 1 << (depth + 1).bit_length()
    while slot_floats and slots > 4 and 8 * slot_floats * slots > MOST_BYTES:
        slots //= 2
    return slots


def new_stack(slots: int, state: Codes, node: list[int]) -> Stack:
    stack = Stack(np.empty((slots, len(state)), np.int8), np.empty((slots, len(node)), np.int64), np.array([0, 1]))
    stack.states[0], stack.nodes[0] = state, node
    return stack


def height(stack: Stack) -> int:
    return int(stack.span[END] - stack.span[OLDEST])


def give_away(stack: Stack) -> Codes:
    state: Codes = stack.states[stack.span[OLDEST] % len(stack.states)].copy()
    stack.span[OLDEST] += 1
    return state


@inlined
def can_step(stack: Stack) -> bool:
    return bool(0 < stack.span[END] - stack.span[OLDEST] < len(stack.states))


@inlined
def top_and_next(stack: Stack) -> tuple[int, int]:
    return (stack.span[END] - 1) & (len(stack.states) - 1), stack.span[END] & (len(stack.states) - 1)
