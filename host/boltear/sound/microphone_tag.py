"""The microphone and gain travel in a recording's own comment, so that moving or renaming it keeps them."""

import json
import os
from pathlib import Path
from typing import Any

import soundfile

from boltear.errors import BoltearError
from boltear.recordings import Dataset

_PREFIX = "boltear microphone "
_TYPES = {"microphone": str, "gain_db": int}


def tag_for(settings: dict[str, Any]) -> str:
    return _PREFIX + json.dumps({key: settings[key] for key in _TYPES if key in settings})


def microphone_settings(dataset: Dataset) -> dict[str, Any]:
    """What `boltear record` made the dataset's recordings with, for a model's "microphone" setting.

    Empty if none came from a node. Other recordings, such as borrowed noises, have no say.
    """
    paths = dict.fromkeys(example.recording.path for example in dataset.examples)
    tagged = [(path, settings) for path in paths if (settings := _read_tag(path))]
    for path, settings in tagged:
        if settings != tagged[0][1]:
            raise BoltearError(
                f"{path} was recorded with {_described(settings)}, and {tagged[0][0]} with "
                f"{_described(tagged[0][1])}. A model is for one microphone and gain: move one set of "
                "recordings out, or record it again."
            )
    return tagged[0][1] if tagged else {}


def _read_tag(path: Path) -> dict[str, Any]:
    if path.suffix.lower() not in (".wav", ".flac"):
        return {}
    try:
        with soundfile.SoundFile(path if os.name == "nt" else os.fsencode(path)) as file:
            comment = file.comment
    except soundfile.SoundFileError:  # the readers have their own ways with a file that has a bad header
        return {}
    if not comment.startswith(_PREFIX):
        return {}
    try:
        settings = json.loads(comment.removeprefix(_PREFIX))
        if all(type(value) is _TYPES[key] for key, value in settings.items()):
            return settings
    except (AttributeError, KeyError, ValueError):
        pass
    raise BoltearError(f"{path}: the microphone settings in its comment are damaged. Remove the comment.")


def _described(settings: dict[str, Any]) -> str:
    return f"{settings.get('microphone', 'a microphone')} at {settings.get('gain_db', 0)} dB"
