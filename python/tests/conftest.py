import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def xy():
    """Eight columns, of which x1 and x4 have non-zero coefficients."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(150, 8))
    return x, 3 * x[:, 1] - 2 * x[:, 4] + 0.3 * rng.normal(size=150)


@pytest.fixture
def houses():
    """A frame with a column of every type, each of which affects the price."""
    rng = np.random.default_rng(1)
    row_count = 200
    days = rng.integers(0, 400, row_count)
    garage = rng.random(row_count) < 0.5
    area = rng.uniform(30, 200, row_count).round(1)
    rooms = rng.integers(1, 7, row_count)
    town = rng.choice(["Bath", "Leeds", "York"], row_count)
    price = area + 20 * rooms + 60 * (town == "York") + 50 * garage + days / 4 + rng.normal(0, 5, row_count)
    return pd.DataFrame(
        {
            "area": np.where(rng.random(row_count) < 0.1, np.nan, area),
            "rooms": rooms,
            "town": np.where(rng.random(row_count) < 0.1, None, town),
            "garage": garage,
            "sold": pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D"),
            "noise": rng.normal(size=row_count),
            "price": price,
        }
    )


@pytest.fixture
def command():
    """Runs the command and returns its output, parsed if it is JSON."""

    def run_command(*arguments):
        output = subprocess.check_output([sys.executable, "-m", "sparsel", *map(str, arguments)], text=True)
        return json.loads(output) if "--json" in arguments else output

    return run_command
