"""How far a model has been tested, and which patients stand for that stage."""

from collections.abc import Mapping
from typing import Literal

from posterisk.evidence.assess import Evidence
from posterisk.evidence.validation.external import External, in_words
from posterisk.evidence.validation.seen_before import SEEN

# Whose patients the main evidence is from: the model's own, new ones, or nobody can tell.
Origin = Literal["internal", "external", "unknown"]
# The hardest test that the model has been put to, whether or not it passed.
Stage = Literal["unknown", "developed", "internal", "sites", "temporal", "external"]

STAGES: Mapping[Stage, str] = {
    "unknown": "not known, since the predictions were made elsewhere",
    "developed": "development, since it had seen these patients",
    "internal": "internal validation",
    "sites": "validation at held-out sites",
    "temporal": "validation in later patients",
    "external": "external validation",
}


def furthest_stage(
    evidence: Evidence, origin: Origin, external: Mapping[str, External]
) -> tuple[Stage, dict[str, Evidence]]:
    """The stage, and its evidence by the words that follow "in"."""
    own = {"these patients": evidence}
    if origin == "unknown":
        return "unknown", own
    if origin == "external":
        is_seen = any(each.code == SEEN for each in evidence.findings)
        return "developed" if is_seen else "external", own
    stages: dict[Stage, bool] = {"external": False, "temporal": True}
    for stage, is_later in stages.items():
        cohorts: dict[str, Evidence] = {
            in_words(name, there.excluded): there
            for name, there in external.items()
            if there.focus == evidence.focus and there.is_later == is_later
        }
        if cohorts:
            return stage, cohorts
    return "sites" if evidence.assessed.sites_held_out else "internal", own
