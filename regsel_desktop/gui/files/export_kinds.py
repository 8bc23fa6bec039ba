"""What can be exported. The menus list these before the libraries that write them have loaded."""

from enum import Enum, auto


class Export(Enum):
    REPORT = auto()
    DATA = auto()
    PREDICTIONS = auto()
    LIVE_FORMULA = auto()
    COPY_MODELS = auto()
    COPY_METHODS = auto()


# The title of each besides the report.
OTHER_EXPORTS = {
    Export.DATA: "Prepared data…",
    Export.PREDICTIONS: "Predictions…",
    Export.LIVE_FORMULA: "Live Excel formula…",
    Export.COPY_MODELS: "Copy the table of models",
    Export.COPY_METHODS: "Copy the methods paragraph",
}
