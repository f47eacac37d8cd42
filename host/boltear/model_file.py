"""The model file of every method: a zip of one JSON header and NumPy arrays, with no pickle."""

import hashlib
import io
import json
import zipfile
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from boltear.atomic import replacing
from boltear.errors import BoltearError

FORMAT_VERSION = 1
MAX_MODEL_BYTES = 512 << 20
_HEADER = "model.json"
_HEADER_TYPES = {"method": str, "recipe": str, "labels": list, "settings": dict, "arrays": list}
_FIRST_NAME_OFFSET = 30


@dataclass(frozen=True, eq=False)
class Model:
    """A trained model. What `settings` (JSON values) and `arrays` hold is up to its method."""

    method: str
    recipe: str
    labels: tuple[str, ...]
    settings: dict[str, Any]
    arrays: dict[str, np.ndarray]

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
        with replacing(Path(path)) as file, zipfile.ZipFile(file, "w") as archive:
            for name, content in members.items():
                # A bare ZipInfo has a fixed date, so that equal models are equal files.
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)

    def _members(self) -> dict[str, bytes]:
        header = {
            "format": FORMAT_VERSION,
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


def is_model_file(path: Path) -> bool:
    """Goes by the name of the zip's first member, so that a model that was cut short is still known."""
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            start = file.read(_FIRST_NAME_OFFSET + len(_HEADER))
    except OSError:
        return False
    return start.startswith(b"PK") and start.endswith(_HEADER.encode())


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
            if header["format"] > FORMAT_VERSION:
                raise BoltearError(
                    f"{path}: a newer boltear wrote this model (format {header['format']}; "
                    f"this one reads up to {FORMAT_VERSION}). Upgrade boltear."
                )
            for key, kind in _HEADER_TYPES.items():
                if not isinstance(header[key], kind):
                    raise TypeError(f"its {key} is not a {kind.__name__}")
            arrays = {
                name: np.load(io.BytesIO(archive.read(f"{name}.npy")), allow_pickle=False)
                for name in header["arrays"]
            }
        return Model(header["method"], header["recipe"], tuple(header["labels"]), header["settings"], arrays)
    except BoltearError:
        raise
    except Exception as error:  # zipfile, its decompressors, json and NumPy each have their own kinds
        raise BoltearError(
            f"{path}: not a boltear model, or a damaged one ({error}). Copy it again, or retrain."
        ) from error
