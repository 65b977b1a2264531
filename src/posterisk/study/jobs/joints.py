"""Imputation models. All the models of a fold share one, and it can be slower to fit than they."""

from collections.abc import Mapping
from dataclasses import replace

from posterisk.models.missing.copula import fit_joint
from posterisk.models.training import Training
from posterisk.scoring.missing.joint import Joint
from posterisk.study.planning.splits import stream
from posterisk.study.running.digests import digest

Joints = Mapping[str, Joint]  # by the digest of what each was fitted on

_MOST_JOINTS = 40
_joints: dict[str, Joint] = {}


def joint_of(completed: Training, states: tuple[int, ...], seed: int) -> Joint:
    """Fit one, unless this process has it already."""
    name = digest(completed, states, seed)
    if (joint := _joints.get(name)) is None:
        joint = fit_joint(completed, states, stream(seed, "joint"))
        remember({name: joint})
    return joint


def remember(joints: Joints) -> None:
    if len(_joints) >= _MOST_JOINTS:
        _joints.clear()
    _joints.update(joints)


def to_pass_on(joint: Joint | None) -> Joints:
    """For another process to remember. The copy leaves out what scoring has cached."""
    return {name: replace(each) for name, each in list(_joints.items()) if each is joint}
