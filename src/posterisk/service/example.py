"""The example request that the service's page shows."""

import json

from posterisk.core import shell
from posterisk.scoring.model import RiskModel
from posterisk.service.form import form_fields
from posterisk.service.visit_requests import example_visits

_TOKEN = {"posix": "$POSTERISK_TOKEN", "cmd": "%POSTERISK_TOKEN%"}


def curl() -> str:
    """In Windows PowerShell, plain `curl` is another command."""
    return "curl" if shell.users_shell() == "posix" else "curl.exe"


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
    variable = _TOKEN.get(shell.users_shell(), "$env:POSTERISK_TOKEN")
    header = f'-H "Authorization: Bearer {variable}" ' if token else ""
    return f"{header}-d {shell.quote(json.dumps(body, ensure_ascii=False))}"
