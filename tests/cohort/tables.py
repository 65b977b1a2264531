"""Small simulated cohorts, and ways to save and load them."""

import numpy as np
import pandas as pd
import pyreadstat

from posterisk.cohort.loading.cohorts import load_cohort
from posterisk.cohort.loading.other_cohorts import table_for, validation_cohort
from posterisk.cohort.options import CohortOptions
from posterisk.core.phrases import Option, pieces_of

WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "tsv": lambda frame, path: frame.to_csv(path, index=False, sep="\t", encoding="utf-16"),
    "txt": lambda frame, path: frame.to_csv(
        path, index=False, sep=";", decimal=",", encoding="cp1252", na_rep="NA"
    ),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "sav": lambda frame, path: pyreadstat.write_sav(frame, str(path)),
    "dta": lambda frame, path: pyreadstat.write_dta(frame, str(path)),
    "xpt": lambda frame, path: pyreadstat.write_xport(frame, str(path)),
}


def simulated(rows=40, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "id": [f"{patient:04d}" for patient in rng.integers(1, rows, rows)],
            "age": rng.integers(18, 95, rows).astype(float),
            "bmi": rng.normal(27, 4, rows).round(1),
            "crp": rng.lognormal(0, 1, rows).round(3),
            "change": rng.normal(0, 1000, rows).round(2),
            "pain": rng.choice(["None", "Mild", "Très fort", 'a, "b"; c'], rows),
            "died": rng.permutation(np.arange(rows) % 2).astype(float),
        }
    )
    for name in ("age", "crp", "pain"):
        frame[name] = frame[name].mask(rng.random(rows) < 0.1)
    return frame


def saved(frame, folder, extension):
    path = folder / f"cohort.{extension}"
    WRITERS[extension](frame, path)
    return path


def text_file(folder, text, name="cohort.csv", encoding="utf-8"):
    path = folder / name
    path.write_bytes(text.encode(encoding))
    return path


def load(source, outcome="died", **options):
    return load_cohort(source, CohortOptions(outcome=outcome, **options))


def with_outcome(**columns):
    """A table of these columns, a plain predictor and an alternating outcome."""
    frame = pd.DataFrame(columns)
    rows = np.arange(len(frame))
    return frame.assign(age=40 + rows * 7 % 31).assign(died=frame.get("died", rows % 2))


def column(cohort, name):
    """One predictor as a list of numbers or levels, with None where it is missing."""
    position = [predictor.name for predictor in cohort.schema.predictors].index(name)
    levels = cohort.schema.predictors[position].levels
    values = cohort.values[:, position].tolist()
    return [None if np.isnan(x) else levels[int(x)] if levels else x for x in values]


def finding(findings, code):
    (found,) = (finding for finding in findings if finding.code == code)
    return found


def options_in(message):
    """The options to which a message gives values."""
    options = (piece for piece in pieces_of(message) if isinstance(piece, Option))
    return {option.key: option.value for option in options if option.value is not None}


def concerns(cohort):
    return {found.code: found.columns for found in cohort.findings if found.status == "concern"}


def load_validation_cohort(source, schema, options):
    """By a saved model's rules, without a mapping or its checks."""
    return validation_cohort(table_for(source, schema, options, options.outcome), schema, options)
