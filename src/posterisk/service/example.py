"""The example request that the service's page shows."""

import json
import shlex

from posterisk.scoring.model import RiskModel
from posterisk.service.form import form_fields
from posterisk.service.visit_requests import example_visits


def example_request(model: RiskModel, *, token: bool) -> str:
    """The arguments that follow curl's address, for a patient with the Example's values."""
    examples = {field.name: field.example for field in form_fields(model)}
    patient: dict[str, object] = {}
    for column in model.schema.for_new_patients.columns:
        value = examples.get(column.name)
        if value is None or isinstance(value, str):
            patient[column.name] = value
        elif column.levels:
            patient[column.name] = column.levels[int(value)]
        else:
            patient[column.name] = int(value) if value % 1 == 0 else value
    # A null is then an empty field, so the answer is the page's.
    blanks = {"blanks": "unknown"} if model.joint else {}
    body = {"patients": example_visits(model.schema, patient)} | blanks
    header = '-H "Authorization: Bearer $POSTERISK_TOKEN" ' if token else ""
    return f"{header}-d {shlex.quote(json.dumps(body, ensure_ascii=False))}"
