"""The model file of every method: a zip of one JSON header and NumPy arrays, with no pickle."""

import hashlib
import io
import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from boltear.errors import BoltearError
from boltear.outputs import MODEL, replacing

NEWEST_FORMAT = 2  # that this version reads
MAX_MODEL_BYTES = 512 << 20
_HEADER = "model.json"
_HEADER_TYPES = {"method": str, "recipe": str, "labels": list, "settings": dict, "arrays": list}


@dataclass(frozen=True, eq=False)
class Model:
    """A trained model. What `settings` (JSON values) and `arrays` hold is up to its method."""

    method: str
    recipe: str
    labels: tuple[str, ...]
    settings: dict[str, Any]
    arrays: dict[str, np.ndarray]
    format: int = 1  # the oldest that can hold it. It is part of the digest, so it never changes

    @property
    def digest(self) -> str:
        """Identifies the model by its contents."""
        digest = hashlib.sha256()
        for name, content in self._members().items():
            digest.update(name.encode() + content)
        return digest.hexdigest()[:16]

    def save(self, path: str | PathLike[str]) -> None:
        members = self._members()
        _check_size(Path(path), sum(map(len, members.values())))
        with replacing(Path(path), MODEL) as file, zipfile.ZipFile(file, "w") as archive:
            for name, content in members.items():
                # A bare ZipInfo has a fixed date, so that equal models are equal files.
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)

    def _members(self) -> dict[str, bytes]:
        header = {
            "format": self.format,
            "method": self.method,
            "recipe": self.recipe,
            "labels": self.labels,
            "settings": self.settings,
            "arrays": sorted(self.arrays),  # damage to a zip's directory can hide members without an error
        }
        members = {_HEADER: json.dumps(header, indent=1, sort_keys=True).encode()}
        for name, array in sorted(self.arrays.items()):
            content = io.BytesIO()
            np.save(content, array, allow_pickle=False)
            members[f"{name}.npy"] = content.getvalue()
        return members


ModelSource = Model | str | PathLike[str]


def load_model(source: ModelSource, method: str | None = None) -> Model:
    """Open a model file, or pass a loaded model through. With `method`, refuse any other method's."""
    model = source if isinstance(source, Model) else _read(Path(source))
    if method not in (None, model.method):
        name = "this" if source is model else source
        raise BoltearError(
            f"{name} is a {model.method} model, and this needs a {method} model. "
            f"Use `boltear classify` with it, or train one with --method {method}."
        )
    return model


@contextmanager
def validating(model: Model) -> Iterator[None]:
    """A method unpacks its model inside this, once. Whatever is missing or malformed gets one clear error."""
    try:
        yield
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise BoltearError(
            f"The {model.method} model is damaged ({cause}). Copy the file again, or retrain."
        ) from error


def _check_size(path: Path, size_bytes: int) -> None:
    if size_bytes > MAX_MODEL_BYTES:
        raise BoltearError(
            f"{path}: is past the limit of {MAX_MODEL_BYTES >> 20} MB for a model. "
            "Check the path, or train a smaller one."
        )


def _read(path: Path) -> Model:
    try:
        _check_size(path, path.stat().st_size)
        with path.open("rb") as file:
            return _unpack(path, file)
    except OSError as error:
        raise BoltearError(
            f"{path}: cannot open the model ({error.strerror}). Check the path, or run `boltear train`."
        ) from error


def _unpack(path: Path, file: BinaryIO) -> Model:
    try:
        with zipfile.ZipFile(file) as archive:
            _check_size(path, sum(member.file_size for member in archive.infolist()))
            header = json.loads(archive.read(_HEADER))
            if header["format"] > NEWEST_FORMAT:
                raise BoltearError(
                    f"{path}: a newer boltear wrote this model (format {header['format']}; "
                    f"this one reads up to {NEWEST_FORMAT}). Upgrade boltear."
                )
            for key, kind in _HEADER_TYPES.items():
                if not isinstance(header[key], kind):
                    raise TypeError(f"its {key} is not a {kind.__name__}")
            arrays = {
                name: np.load(io.BytesIO(archive.read(f"{name}.npy")), allow_pickle=False)
                for name in header["arrays"]
            }
        labels = tuple(header["labels"])
        if not all(isinstance(label, str) for label in labels) or not 0 < len(set(labels)) == len(labels):
            raise ValueError("its labels are not distinct names")
        return Model(header["method"], header["recipe"], labels, header["settings"], arrays, header["format"])
    except BoltearError:
        raise
    except Exception as error:  # zipfile, its decompressors, json and NumPy each have their own kinds
        raise BoltearError(
            f"{path}: not a boltear model, or a damaged one ({error}). Copy it again, or retrain."
        ) from error
