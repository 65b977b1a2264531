"""A small part of the benchmark: sound studies get the best verdict, and faulty ones do not."""

import pytest

from benchmarks.verdicts import FAULTS, KINDS, grade_of


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", [0, 1])
def test_a_sound_study_with_ordinary_blemishes_is_validated(kind, seed):
    assert grade_of(kind, None, seed) == "validated"


@pytest.mark.parametrize(("number", "fault"), list(enumerate(FAULTS)))
def test_a_planted_fault_forbids_it(number, fault):
    assert grade_of(KINDS[number // 2 % 2], fault, number) not in ("validated", "sound")
