from types import SimpleNamespace

import pytest

from posterisk.replications import paper
from posterisk.replications.paper import Claim, figure
from posterisk.replications.readings import needed
from posterisk.replications.replicate import judge

RESULTS = object()


@pytest.mark.parametrize(
    ("published", "rule", "agreeing", "differing"),
    [
        ("96.49%", paper.within_patients(2, of=114), 108 / 114, 107 / 114),
        ("96.49%", paper.within_patients(2, of=114), 112 / 114, 113 / 114),
        ("0.9937", paper.within(0.004), 0.9897, 0.9896),
        ("80.81%", paper.within_points(6), 0.8681, 0.8682),
        ("0.0400", paper.within_share(0.25), 0.031, 0.029),
        ("0.0272", paper.between(0.02, 0.035), 0.035, 0.019),
        ("-2.796", paper.below(-2), -2.1, -2),
    ],
)
def test_each_rule_at_its_limit(published, rule, agreeing, differing):
    verdicts = [
        judge(figure("", "", published, lambda _, value=value: value, rule), "", RESULTS).verdict
        for value in (agreeing, differing)
    ]
    assert verdicts == ["reproduced", "not-reproduced"]


@pytest.mark.parametrize(
    ("published", "ours"), [("86.7%", "81.2%"), ("100%", "81%"), ("0.636", "0.812")]
)
def test_ours_is_written_as_the_paper_wrote_its_own(published, ours):
    row = judge(figure("", "", published, lambda _: 0.8123, paper.within(1)), "", RESULTS)
    assert (row.reproduced, row.value) == (ours, 0.8123)


def test_what_a_study_lacks_is_not_assessed_and_says_why():
    claim = Claim("", "", "", lambda _: needed(None, "subgroups"), "")
    lacking, not_run = judge(claim, "", RESULTS), judge(claim, "", None)
    assert (lacking.verdict, lacking.reproduced) == ("not-assessed", "The study has no subgroups.")
    assert (not_run.verdict, not_run.reproduced) == ("not-assessed", "This study was not run.")


@pytest.mark.parametrize(
    ("fixed_by", "simulated", "agrees", "verdict"),
    [
        ("simulator", True, True, "by-construction"),
        ("simulator", False, True, "reproduced"),
        ("simulator", True, False, "not-reproduced"),
        ("method", False, True, "by-construction"),
        (None, True, True, "reproduced"),
    ],
)
def test_agreement_that_was_built_in_is_not_reproduction(fixed_by, simulated, agrees, verdict):
    claim = Claim("", "", "", lambda _: ("", agrees), "", fixed_by=fixed_by)
    assert judge(claim, "", SimpleNamespace(simulated=simulated)).verdict == verdict
