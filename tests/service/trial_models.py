"""Made-up models in which `stage` stands for a treatment. Its effect differs between patients."""

from dataclasses import replace

import numpy as np

from posterisk.cohort.schema import Schema
from posterisk.cohort.words import ColumnWords
from tests.scoring import examples
from tests.service.pages import with_joint

ARMS = {"II": "Usual care", "I": "Drug <A>", "III": "Drug B"}


def with_treatment(model, control="II"):
    """A control of None is a treatment that was not randomised."""
    role = {"is_treatment": True, "control": control, "words": ColumnWords(levels=ARMS)}
    stage = model.schema.columns[5].changed(levels=("I", "II", "III"), **role)
    columns = (*model.schema.columns[:5], stage)
    changes = {"columns": columns, "predictors": tuple(c.as_predictor() for c in columns)}
    return replace(model, schema=Schema(**dict(model.schema) | changes))


def trial_model(*, timed=False):
    return with_treatment(with_joint(examples.timed_model() if timed else examples.model(), (2,)))


def trial_patients(rows=12):
    """The coded values of the form's fields, and their table, which names no arm."""
    schema, values = examples.cohort(rows=rows, seed=4)
    values[::3, 1] = np.nan
    return values[:, :5], examples.table(schema, values).drop(columns="stage")
