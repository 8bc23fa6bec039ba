"""Bins are read in words, and keep R's names for programs."""

import numpy as np
import pytest

from regsel_desktop.analyses.shared.labelling import labelled
from regsel_desktop.data.steps import Bin, Derive, SetBaseline
from regsel_desktop.design.glossary import Glossary
from regsel_desktop.results.figures import Tiles
from regsel_desktop.results.formatting import row_text
from tests.support import analyse, dataset, values

DATA = dataset(x=np.arange(30.0, 50), y=np.random.default_rng(0).normal(size=20))


@pytest.mark.parametrize(
    ("cut", "labels"),
    [
        ("cut(x, c(-Inf, 38, 40, Inf))", ["up to 38", "over 38 to 40", "over 40"]),
        ("cut(x, c(-Inf, 38, 40, Inf), right = FALSE)", ["under 38", "38 to under 40", "40 or more"]),
        ("cut(x, c(30, 2005, 12345.5), include.lowest = TRUE)", ["30 to 2005", "over 2005 to 12,345.5"]),
    ],
)
def test_a_bin_reads_with_its_exact_edges(cut, labels):
    column = Derive(name="band", expression=cut).apply(DATA).columns["band"]
    assert list(map(column.label, column.levels)) == labels


def test_tables_and_sentences_have_the_words_and_rows_keep_the_names():
    data = Bin(column="x", name="band", method="breaks", breaks=(38, 40)).apply(DATA)
    data = SetBaseline(column="band", level="(38,40]").apply(data)
    result = labelled(analyse("fit", data, formula="y ~ band"), data)
    table = result.tables["coefficients"]
    assert "band(-Inf,38]" in values(result, "coefficients", "term")
    shown = [row_text(row, table.fields)[0].strip() for row in table.shown_rows]
    assert shown[-3:] == ["over 38 to 40", "up to 38", "over 40"]
    assert Glossary(data).label("(40,Inf] against (-Inf,38]: +2") == "over 40 against up to 38: +2"
    assert Glossary(DATA).label("(40,Inf]") == "(40,Inf]"


def test_only_a_small_heat_map_has_numbers():
    tiles = analyse("correlations", DATA).figures["heat"].layers[0]
    r = np.corrcoef(DATA.columns["x"].values, DATA.columns["y"].values)[0, 1]
    assert [text for _, _, text, _ in tiles.numbers()] == ["1.00", f"{r:.2f}", f"{r:.2f}", "1.00"]
    assert not Tiles(np.eye(13).tolist(), scale=True).numbers()
