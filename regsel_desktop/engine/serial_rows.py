"""What `serial_noise` is fitted to. It stands apart, since that module's libraries are slow to load."""

from dataclasses import dataclass

from regsel_desktop.arrays import Flags, Floats, Ints


@dataclass(frozen=True, eq=False)
class SerialRows:
    """In order of series and then of time. The basis and the residuals are weighted."""

    basis: Floats  # well-conditioned columns that span the design
    residuals: Floats  # they include any group's level
    influence: Floats  # how each row's noise moves each estimate. For least squares, it is the orthonormal basis.
    weights: Floats
    periods: Ints
    # For each row but the first, whether its own noise follows that of the row before. A single series has none that
    # do: the shared part is then its autoregression, and the own part is plain noise beside it.
    follows: Flags
    groups: Ints | None = None
