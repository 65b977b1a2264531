"""Commands that judge a saved model, or other people's risks, and fill an output folder."""

from collections.abc import Mapping, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any

from posterisk.api.results import files_of
from posterisk.api.studies import Destination
from posterisk.cohort.loading.cohorts import load_risks, load_validation_cohort
from posterisk.core.options import validated
from posterisk.scoring.model import load
from posterisk.study import external
from posterisk.study.plan import Plan
from posterisk.study.preparation import fingerprint
from posterisk.study.results import Results


def validate(
    model_file: Path, source: Path, options: Mapping[str, Any], destination: Destination
) -> Results:
    plan, model = validated(Plan, options), load(model_file)
    cohort = load_validation_cohort(source, model.schema, plan)
    model_hash = sha256(model_file.read_bytes()).hexdigest()
    folder = destination.claim(fingerprint(cohort, "validate", model_hash, plan.model_dump()))
    destination.progress("Assessing", 0, 1)
    study = external.validate(model, cohort, plan, source.name)
    folder.fill(files_of(study), inputs=[model_file, source])
    return study.results


def evaluate(
    source: Path, risks: Sequence[str], options: Mapping[str, Any], destination: Destination
) -> Results:
    plan = validated(Plan, options)
    cohort = load_risks(source, plan, risks)
    folder = destination.claim(fingerprint(cohort, "evaluate", plan.model_dump()))
    destination.progress("Assessing", 0, 1)
    study = external.evaluate(cohort, plan, source.name)
    folder.fill(files_of(study), inputs=[source])
    return study.results
