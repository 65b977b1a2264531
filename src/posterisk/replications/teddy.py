"""The study of type 1 diabetes in the TEDDY cohort: MC dropout with a class-weighted ELBO."""

import pandas as pd

from posterisk.cohort.expressions import parse
from posterisk.replications.paper import Paper, varied
from posterisk.replications.simulator import HLA_CODES, simulate_teddy
from posterisk.replications.teddy_published import FACTORIAL, HEADLINE, THRESHOLD
from posterisk.scoring.referral import ReferralPlan
from posterisk.study.planning.plan import Plan

_TITLE = "Type 1 diabetes: MC dropout with class weights"
_SIMULATED_TITLE = (
    "Type 1 diabetes on simulated data, which test the method and do not confirm the paper"
)
_ALCOHOL = tuple(f"alcohol_trimester_{number}" for number in (1, 2, 3))
_ANTIBODIES = "autoantibodies"


def _plan(table: pd.DataFrame) -> Plan:
    # Only a simulated child has a known risk.
    simulated = "true_risk" in table
    merged = HLA_CODES | {"other": ("*",)}
    return Plan(
        title=_SIMULATED_TITLE if simulated else _TITLE,
        simulated=simulated,
        outcome="diabetes",
        id="child" if "child" in table else None,
        drop=("true_risk",) * simulated,
        merge={"hla": merged},
        derive={"alcohol": parse(" + ".join(_ALCOHOL))},
        subgroup=("hla", "country", "sex", _ANTIBODIES),
        screen=0.05,
        keep=("sex",),
        design="holdout",
        test_share=0.3,
        threshold=0.5,
        referral=ReferralPlan(rule="zones", unfamiliar=False),
        models=("dropout", "mlp", "ensemble", "logistic", "boosting", "forest", "svm", "single"),
        conditions=("none", "weights", "smote", "smote+weights"),
        interpolate_indicators=True,
        settings={"dropout": {"draws": 50}, "svm": {"gamma": 0.05, "cost": 0.5, "platt_folds": 3}},
        save=f"{HEADLINE}/platt",
        focus=HEADLINE,
        stability_seeds=(1001, 2002, 3003, 4004, 5005),
        stability_of=(HEADLINE,),
        timing=True,
    )


def _studies(plan: Plan) -> dict[str, Plan]:
    """The factorial, the choice of a threshold, and two analyses that the paper asks for."""
    weighted = {
        "conditions": ("weights",),
        "recalibrate": ("platt",),
        "save": f"{HEADLINE}/platt",
        "stability_seeds": (),
        "stability_of": (),
        "focus": HEADLINE,
    }
    ensemble = {**plan.settings.get("ensemble", {}), "member": "dropout", "draws": 250}
    studies = {
        "factorial": plan,
        "threshold": varied(
            plan,
            "a threshold for 95% specificity, and an ensemble of dropout networks",
            **weighted,
            models=("dropout", "ensemble"),
            settings={**plan.settings, "ensemble": ensemble},
            threshold=None,
            sensitivity=None,
            specificity=0.95,
        ),
    }
    if _ANTIBODIES in plan.subgroup:
        # A hold-out would test on about twenty cases, so every child is tested in turn.
        studies["autoantibody-negative"] = varied(
            plan,
            "children without autoantibodies",
            **weighted,
            models=("dropout", "logistic", "single"),
            where={**plan.where, _ANTIBODIES: ("no",)},
            subgroup=tuple(column for column in plan.subgroup if column != _ANTIBODIES),
            design="cv",
            test_rows=(),
        )
    return studies


TEDDY = Paper(
    source="A study of MC dropout with a class-weighted ELBO in the TEDDY cohort",
    statement="The cohort is yours, and the paper's split is not known, so figures will differ "
    "by the chance of the split even on the paper's own rows.",
    table=simulate_teddy,
    plan=_plan,
    studies=_studies,
    published={"factorial": FACTORIAL, "threshold": THRESHOLD},
)
