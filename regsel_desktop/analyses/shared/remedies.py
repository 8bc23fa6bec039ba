"""Buttons that several analyses offer."""

from regsel_desktop.actions import MeasureLuck, WindowCommand
from regsel_desktop.messages import Remedy

ADD_ALL = Remedy("Add all variables", WindowCommand("add-all-variables"))
HOW_MUCH_IS_LUCK = Remedy("How much is luck?", MeasureLuck())
