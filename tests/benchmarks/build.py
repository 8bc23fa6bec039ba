"""Set Build's test error beside the lasso's, and beside its own claim.

    python tests/benchmarks/build.py [--yes-no] [FOLDER]

Needs Rscript with glmnet, AER, modeldata, ggplot2 and carData. A FOLDER that holds the splits already is reused.
"""

import argparse
import contextlib
import io
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from regsel_desktop.cli.main import run_command


def built_errors(folder, split):
    """The test rows' mean absolute error or log loss, the one that Build claimed, and the rows without a prediction."""
    train, test = (folder / f"{split.table}-{split.split}-{part}.csv" for part in ("train", "test"))
    with contextlib.redirect_stdout(io.StringIO()) as output:
        assert run_command(["build", str(train), split.response, "--new", str(test), "--format", "json"]) == 0
    tables = json.loads(output.getvalue())["tables"]
    rows = sorted(tables["predictions"], key=lambda row: row["new_row"])  # forecasts come by series and time
    predicted = np.array([row["predicted"] for row in rows], dtype=float)
    actual = pd.read_csv(test)[split.response]
    (claims,) = tables["model"]
    if "log_loss" in claims:
        misses = -np.log(np.where(actual == actual.max(), predicted, 1 - predicted))
        return np.nanmean(misses), claims["log_loss"], np.isnan(misses).sum()
    misses = abs(predicted - actual.to_numpy())
    return np.nanmean(misses), claims["mae"], np.isnan(misses).sum()


def main(folder, is_yes_no):
    if not (folder / "lasso.csv").exists():
        kind = "yes-no" if is_yes_no else "number"
        subprocess.run(["Rscript", Path(__file__).with_name("build_peers.R"), folder, kind], check=True)
    splits = pd.read_csv(folder / "lasso.csv")
    splits[["test", "claimed", "unpredicted"]] = [built_errors(folder, split) for split in splits.itertuples()]
    splits["ratio"] = splits.test / splits.lasso
    totals = splits.groupby("table")[["lasso", "test", "claimed", "unpredicted"]].sum()
    ratios = pd.DataFrame(
        {
            "test / lasso": totals.test / totals.lasso,
            "worst split": splits.groupby("table").ratio.max(),
            "claimed / test": totals.claimed / totals.test,
        }
    )
    ratios.loc["geometric mean"] = np.exp(np.log(ratios).mean())
    print(ratios.round(3).to_string())
    print(f"{totals.unpredicted.sum():.0f} test rows had no prediction.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", nargs="?")
    parser.add_argument("--yes-no", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(arguments.folder or scratch), arguments.yes_no)
