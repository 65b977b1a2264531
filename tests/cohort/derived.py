"""A simulated table, some expressions, and what pandas makes of them."""

import numpy as np
import pandas as pd

_rng, _ROWS = np.random.default_rng(0), 200
TABLE = pd.DataFrame(
    {
        "a": _rng.lognormal(size=_ROWS).round(2) + 0.25,
        "b": _rng.uniform(1, 4, _ROWS).round(2),
        "born": pd.Timestamp("1930-01-01") + pd.to_timedelta(_rng.integers(0, 20_000, _ROWS), "D"),
        "seen": pd.Timestamp("2018-01-01") + pd.to_timedelta(_rng.integers(0, 900, _ROWS), "D"),
    }
)
TABLE["died"] = (_rng.random(_ROWS) < TABLE["a"] / (TABLE["a"] + TABLE["b"])).astype(int)
DERIVE = {
    "ratio": "a / b",
    "product": "a * b",
    "difference": "a - b",
    "sum": "a + b",
    "log": "log(a)",
    "days": "days(born, seen)",
    "years": "years(born, seen)",
}
_days = (TABLE["seen"] - TABLE["born"]).dt.days.astype(float)
EXPECTED = pd.DataFrame(
    {
        "ratio": TABLE["a"] / TABLE["b"],
        "product": TABLE["a"] * TABLE["b"],
        "difference": TABLE["a"] - TABLE["b"],
        "sum": TABLE["a"] + TABLE["b"],
        "log": np.log(TABLE["a"]),
        "days": _days,
        "years": _days / 365.25,
    }
)
