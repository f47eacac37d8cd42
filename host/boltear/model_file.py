"""The model file of every method: a zip of one JSON header and NumPy arrays, with no pickle."""

import hashlib
import io
import json
import zipfile
import zlib
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from boltear.atomic import replacing
from boltear.errors import BoltearError

FORMAT_VERSION = 1
MAX_MODEL_BYTES = 512 << 20
_HEADER = "model.json"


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
        with replacing(Path(path)) as file, zipfile.ZipFile(file, "w") as archive:
            for name, content in self._members().items():
                # A bare ZipInfo has a fixed date, so that equal models are equal files.
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)

    def _members(self) -> dict[str, bytes]:
        header = {
            "format": FORMAT_VERSION,
            "method": self.method,
            "recipe": self.recipe,
            "labels": self.labels,
            "settings": self.settings,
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
    try:
        with zipfile.ZipFile(path) as archive:
            return _HEADER in archive.namelist()
    except (OSError, zipfile.BadZipFile):
        return False


def _read(path: Path) -> Model:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_MODEL_BYTES:
                raise BoltearError(
                    f"{path}: the model is past the limit of {MAX_MODEL_BYTES >> 20} MB. Train a smaller one."
                )
            header = json.loads(archive.read(_HEADER))
            if header["format"] > FORMAT_VERSION:
                raise BoltearError(
                    f"{path}: a newer boltear wrote this model (format {header['format']}; "
                    f"this one reads up to {FORMAT_VERSION}). Upgrade boltear."
                )
            arrays = {
                name.removesuffix(".npy"): np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
                for name in archive.namelist()
                if name != _HEADER
            }
        return Model(header["method"], header["recipe"], tuple(header["labels"]), header["settings"], arrays)
    except OSError as error:
        raise BoltearError(
            f"{path}: cannot open the model ({error.strerror}). Check the path, or run `boltear train`."
        ) from error
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise BoltearError(
            f"{path}: not a boltear model, or a damaged one ({error}). Copy it again, or retrain."
        ) from error
