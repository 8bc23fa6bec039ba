"""Set Build's test error beside the lasso's, and beside its own claim: python tests/benchmarks/build.py [FOLDER]

Needs Rscript with glmnet, AER, modeldata, ggplot2 and carData. A FOLDER that holds the splits already is reused.
"""

import contextlib
import io
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from regsel_desktop.cli.main import run_command


def built_errors(folder, split):
    """The mean absolute error on the test rows, the one that Build claimed, and the rows without a prediction."""
    train, test = (folder / f"{split.table}-{split.split}-{part}.csv" for part in ("train", "test"))
    with contextlib.redirect_stdout(io.StringIO()) as output:
        assert run_command(["build", str(train), split.response, "--new", str(test), "--format", "json"]) == 0
    tables = json.loads(output.getvalue())["tables"]
    predicted = np.array([row["predicted"] for row in tables["predictions"]], dtype=float)
    misses = abs(predicted - pd.read_csv(test)[split.response].to_numpy())
    return np.nanmean(misses), tables["model"][0]["mae"], np.isnan(misses).sum()


def main(folder):
    if not (folder / "lasso.csv").exists():
        subprocess.run(["Rscript", Path(__file__).with_name("build_peers.R"), folder], check=True)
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
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else scratch))
