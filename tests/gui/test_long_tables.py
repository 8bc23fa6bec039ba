"""A table that lists only its first rows."""

from PySide6.QtCore import Qt

from regsel_desktop.data.reading import Source


def test_sorting_the_predictions_sorts_them_all(user, tmp_path):
    (tmp_path / "old.csv").write_text("y,x\n" + "".join(f"{2 * x + x % 2},{x}\n" for x in range(20)))
    user.open(tmp_path / "old.csv", "y ~ x")
    user.show("Predict", "New rows")
    user.panel.load_rows(lambda: Source.from_text("x\n" + "".join(f"{row / 200}\n" for row in range(5000))))
    user.settle()
    grid = user.block("predictions").grid
    keys = [field.key for field in grid.table.fields]

    def first_after_sorting(key, order):
        grid.sortByColumn(keys.index(key) if key else -1, order)
        return grid.table.rows[0]["new_row"]

    assert first_after_sorting("fit", Qt.SortOrder.DescendingOrder) == 5000
    assert first_after_sorting("flag", Qt.SortOrder.DescendingOrder) == 3802  # the first beyond x = 19
    assert first_after_sorting(None, Qt.SortOrder.AscendingOrder) == 1
