"""Content hashes, for naming cached fits."""

import json
from dataclasses import fields, is_dataclass
from hashlib import sha256
from typing import Any

import numpy as np
from pydantic import BaseModel


def digest(*parts: object) -> str:
    """Hash nested arrays, records and dataclasses. The order of a mapping's keys matters."""
    return sha256(json.dumps(parts, default=_content).encode()).hexdigest()


def _content(part: Any) -> object:
    if isinstance(part, np.ndarray):
        return part.shape, part.dtype.str, sha256(np.ascontiguousarray(part).data).hexdigest()
    if isinstance(part, BaseModel):
        return part.model_dump(mode="json")
    if is_dataclass(part):
        return {each.name: getattr(part, each.name) for each in fields(part)}
    return np.asarray(part).item()
