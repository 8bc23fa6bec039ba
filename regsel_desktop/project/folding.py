"""The order of a list of notices, and which of them wait behind a button."""

from collections.abc import Sequence
from typing import NamedTuple

from regsel_desktop.actions import UseModel
from regsel_desktop.messages import Notice

MAX_WARNINGS_UNFOLDED = 2


class Folded(NamedTuple):
    shown: list[Notice]
    hidden: list[Notice]  # until the user asks for more


def fold(notices: Sequence[Notice], room: int) -> Folded:
    """Notices that offer a model come first, then the first warnings, and these always show. Others fill the `room`."""
    ordered = sorted(dict.fromkeys(notices), key=lambda notice: notice.severity != "warning")
    offers = [notice for notice in ordered if notice.remedy and isinstance(notice.remedy.action, UseModel)]
    warnings = [notice for notice in ordered[:MAX_WARNINGS_UNFOLDED] if notice.severity == "warning"]
    vital = {*offers, *warnings}
    shown = list(dict.fromkeys([*offers, *warnings, *ordered]))[: max(room, len(vital))]
    return Folded(shown, [notice for notice in ordered if notice not in shown])
