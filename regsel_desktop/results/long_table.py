"""A table too long to list, which can still be sorted as a whole."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.results.tables import Row, Table


@dataclass(frozen=True, kw_only=True)
class LongTable(Table):
    """`rows` holds only the first rows. The others are made when a sort brings them to the top."""

    sort_keys: Mapping[str, Floats] = field(compare=False, repr=False)  # by field, for every row; NaN sorts last
    rows_at: Callable[[Ints], list[Row]] = field(compare=False, repr=False)

    def first_rows_by(self, key: str, descending: bool) -> list[Row]:
        """As many rows as are listed, from the top of the whole table sorted by this field."""
        values = -self.sort_keys[key] if descending else self.sort_keys[key]
        return self.rows_at(np.argsort(values, kind="stable")[: len(self.rows)])
