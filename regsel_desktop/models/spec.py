"""What is fitted to a formula, and how."""

from typing import Literal

Errors = Literal["classical", "HC0", "HC1", "HC2", "HC3"]
