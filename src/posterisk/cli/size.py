"""`posterisk size`: the sample size for a planned study."""

from typing import Annotated, Any

import typer

from posterisk.core.options.flags import as_flag, in_flags


def _option(placeholder: str, text: str, panel: str | None = None) -> Any:
    return typer.Option(metavar=placeholder, help=text, rich_help_panel=panel, show_default=False)


_TIMED = "Time to event"
Rate = Annotated[
    float, _option("RATE", "The share with the event; with --horizon, events per unit of time.")
]
Parameters = Annotated[
    int | None, _option("N", "The number of predictor parameters. Omit it for a validation.")
]


def size(
    event_rate: Rate,
    parameters: Parameters = None,
    auc: Annotated[float | None, _option("AUC", "The AUC or C that you expect.")] = None,
    r2: Annotated[float | None, _option("R2", "Or the Cox-Snell R² that you expect.")] = None,
    horizon: Annotated[float | None, _option("H", "The risk is by this time.", _TIMED)] = None,
    follow_up: Annotated[float | None, _option("T", "The mean follow-up.", _TIMED)] = None,
    time_unit: Annotated[str | None, _option("WORD", "Such as years.", _TIMED)] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Give the patients and events needed to develop or to validate a model."""
    from posterisk.api import sizing

    times = {"horizon": horizon, "follow_up": follow_up, "time_unit": time_unit}
    found = sizing.size(event_rate=event_rate, parameters=parameters, auc=auc, r2=r2, **times)
    if as_json:
        print(found.model_dump_json(indent=1, context=as_flag))
        return
    needed = f"{found.patients:,} patients, {found.events:,} events"
    print(f"{found.purpose.capitalize()} needs {needed}.\n")
    for aim, patients in found.criteria.items():
        print(f"{patients:>10,}  for {aim}")
    print(f"\nFor a protocol: {found.protocol}\n\n{in_flags(found.note)}")
