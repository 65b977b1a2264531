"""The models' settings with their defaults, kept beside the fits.

Finding them imports every model, and with them JAX, which a run that fits nothing can do without.
"""

from dataclasses import dataclass
from typing import final

from posterisk.study.planning.plan import Plan, Setting
from posterisk.study.running.fit_names import name_of_settings
from posterisk.study.running.store import Store

Settings = dict[str, dict[str, Setting]]  # by model
_NAME = "settings"


@final
@dataclass(frozen=True)
class _Kept:
    by_plan: dict[str, Settings]


def kept_settings(store: Store, plan: Plan) -> Settings | None:
    return (store.read(_NAME, _Kept) or _Kept({})).by_plan.get(name_of_settings(plan))


def keep_settings(store: Store, given: Plan, prepared: Plan) -> None:
    """For a rerun of the same command, or of the plan that the study writes."""
    names = map(name_of_settings, (given, prepared))
    store.write(_NAME, _Kept(dict.fromkeys(names, prepared.settings)))
