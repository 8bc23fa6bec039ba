"""Call a library that a damaged file can crash, in a process of its own."""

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
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_answer, args=(sender, function, arguments), daemon=True)
    child.start()
    sender.close()
    try:
        while not receiver.poll(0.02):
            progress.check()
        answer: Value | Refusal = receiver.recv()
    except (EOFError, OSError):
        raise Refusal(if_crashed) from None
    finally:
        child.kill()
        child.join()
        receiver.close()
    if isinstance(answer, Refusal):
        raise answer
    return answer


def _answer(sender: Connection, function: Callable[..., object], arguments: tuple[Any, ...]) -> None:
    try:
        sender.send(function(*arguments))
    except Refusal as refusal:
        sender.send(refusal)
