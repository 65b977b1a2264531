"""The model file: a zip of a JSON manifest and NumPy arrays. Loading it runs no code from it."""

import io
import zlib
from tokenize import TokenError
from typing import BinaryIO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import numpy as np
from pydantic import BaseModel, ValidationError

from posterisk.cohort.cohort import Patients
from posterisk.core.errors import PosteriskError
from posterisk.scoring.manifest import VERSION, Array, Manifest, from_manifest, matrix, to_manifest
from posterisk.scoring.scores import AnyScorer, Scorer

MANIFEST = "manifest.json"
MOST_UNPACKED_BYTES = 512 * 2**20
MOST_MANIFEST_BYTES = 64 * 2**20
_ARRAY_TYPES = ("<f2", "<f4", "<f8", "<i4")
# What zipfile, NumPy and pydantic raise on bytes that they cannot make sense of.
_DAMAGE = (
    ArithmeticError, BadZipFile, EOFError, LookupError, MemoryError, OSError, RuntimeError,
    SyntaxError, TokenError, TypeError, ValueError, zlib.error,
)  # fmt: skip


class _Version(BaseModel):
    version: int


def to_bytes(model: Scorer) -> bytes:
    """The same bytes for the same model: no time, owner or platform is recorded."""
    manifest, arrays = to_manifest(model)
    members = {MANIFEST: manifest.model_dump_json(indent=1).encode()}
    for name, array in arrays.items():
        np.save(stored := io.BytesIO(), array, allow_pickle=False)
        members[name] = stored.getvalue()
    with ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, data in members.items():
            member = ZipInfo(name)
            member.create_system, member.external_attr = 3, 0o644 << 16
            archive.writestr(member, data, ZIP_DEFLATED)
    return packed.getvalue()


def read_model(kind: type[AnyScorer], file: BinaryIO, subject: str) -> AnyScorer:
    """Whatever is wrong with the file becomes a message about `subject`."""
    try:
        with np.errstate(over="raise", divide="raise", invalid="raise"):
            return _unpack(kind, file, subject)
    except PosteriskError:
        raise
    except _DAMAGE as error:
        raise PosteriskError(
            f"{subject} is damaged, or is not a posterisk model ({_cause(error)}). "
            "Copy model.posterisk from the study's folder again, or rerun the study."
        ) from error


def _cause(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{'.'.join(map(str, (MANIFEST, *first['loc'])))}: {first['msg']}"[:200]
    return str(error).strip("\"'.")[:200] or "it ends too soon"


def _unpack(kind: type[AnyScorer], file: BinaryIO, subject: str) -> AnyScorer:
    with ZipFile(file) as archive:
        unread = MOST_UNPACKED_BYTES

        def read(name: str, most: int) -> bytes:
            nonlocal unread
            member = archive.getinfo(name)
            if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
                raise ValueError(f"{name} is packed in an unknown way")
            if member.file_size > min(most, unread):
                raise PosteriskError(
                    f"{subject} unpacks to more than the limit of {most // 2**20} MiB. "
                    "If it is not damaged, fit the model with fewer draws or predictors."
                )
            unread -= member.file_size
            with archive.open(member) as stream:
                return stream.read(member.file_size + 1)

        text = read(MANIFEST, MOST_MANIFEST_BYTES)
        if (version := _Version.model_validate_json(text).version) > VERSION:
            raise PosteriskError(
                f"{subject} has format version {version}, and this posterisk reads "
                f"up to version {VERSION}. Upgrade posterisk."
            )
        manifest = Manifest.model_validate_json(text)
        model = from_manifest(kind, manifest, lambda name: _array(read(name, MOST_UNPACKED_BYTES)))
    # Score the made-up patients by the whole path, so that a fault shows now and not in use.
    risks = model.assess(Patients(matrix(manifest.check.patients))).summary.risk
    stored = manifest.check.risks
    if len(risks) != len(stored) or not np.allclose(risks, stored, rtol=1e-7, atol=0):
        raise ValueError("its check patients no longer get the risks stored with them")
    return model


def _array(data: bytes) -> Array:
    array: Array = np.lib.format.read_array(io.BytesIO(data), allow_pickle=False)
    if array.dtype.str not in _ARRAY_TYPES:
        raise ValueError(f"an array holds {array.dtype}, not plain numbers")
    return array
