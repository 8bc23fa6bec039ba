"""Call a function in a process of its own, where it can neither crash the window nor freeze it."""

import multiprocessing
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Progress

Value = TypeVar("Value")


def call_apart(
    function: Callable[..., Value], arguments: tuple[Any, ...], progress: Progress, if_crashed: str
) -> Value:
    """Gives the function's value or raises its refusal. Cancel ends the process at once."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    child = context.Process(target=_answer, args=(theirs,), daemon=True)
    child.start()
    theirs.close()
    try:
        ours.send((function, arguments))
        while not ours.poll(0.02):
            progress.check()
        answer: Value | Refusal = ours.recv()
    except (EOFError, OSError):
        raise Refusal(if_crashed) from None
    finally:
        child.kill()
        child.join()
        ours.close()
    if isinstance(answer, Refusal):
        raise answer
    return answer


def _answer(pipe: Connection) -> None:
    """In the child: receive the call, and send back its value or its refusal."""
    function, arguments = pipe.recv()
    try:
        pipe.send(function(*arguments))
    except Refusal as refusal:
        pipe.send(refusal)
