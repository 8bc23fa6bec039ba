"""What an analysis did, as opposed to what it found."""

from dataclasses import dataclass, field

MOST_NAMED = 30  # terms or levels in one sentence


@dataclass(frozen=True)
class Record:
    """The methods paragraph and the R script are written from this, so neither works anything out again."""

    sentences: tuple[str, ...] = ()  # for the methods paragraph, which says each only once
    variables: tuple[str, ...] = ()  # the rows used are those with a value of each of these expressions
    models: dict[str, str] = field(default_factory=dict)  # the formulas fitted, by the part that each plays
    seed: int | None = None  # if random numbers were drawn
