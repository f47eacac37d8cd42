"""A sound model as the one module that a node imports."""

from dataclasses import dataclass, replace

import numpy as np

from boltear.boards import BOARDS, Board
from boltear.errors import BoltearError
from boltear.model_file import Model
from boltear.sound.export.forest_code import forest_source
from boltear.sound.export.mpy import compile_mpy
from boltear.sound.frames import to_words
from boltear.sound.model import FrameForest, SoundModel
from boltear_core.framing import HOP

SOURCE_HEADING = "# A boltear sound model.\n"
_FIRST_TABLES = 7  # those of format 1
_KNOWN_HOPS = {1: 5, 2: 9}  # by format. A cue takes seven frames to come through


@dataclass(frozen=True)
class Bundle:
    source: str
    content: bytes  # what goes to the node: .mpy, or the source where CPython runs it
    suffix: str
    forest_bytes: int
    format: int


def build_bundle(model: Model, board: Board) -> Bundle:
    """Refuses a forest that is past the board's budget."""
    sound = SoundModel.from_model(model)
    forest, architecture = sound.alarm.forest, board.architecture
    # Compiling a forest that is far too large would take many minutes.
    size = len(forest.feature) * board.bytes_per_node
    if size <= 2 * board.forest_bytes:
        code = forest_source(forest, len(sound.alarm.labels), viper=architecture is not None)
        size = len(compile_mpy(code, "model.py", architecture)) if architecture else size
    if size > board.forest_bytes:
        fits = [name for name, other in BOARDS.items() if len(forest.feature) <= other.max_nodes]
        raise BoltearError(
            f"The forest needs about {size / 1000:,.0f} KB, and {board.name} has room for "
            f"{board.forest_bytes / 1000:,.0f} KB. It fits: {', '.join(fits) or 'no board'}. "
            f"Retrain with `boltear train DATA -o MODEL --recipe {model.recipe} --board {board.name}`."
        )
    source = f"{_constants(model, sound)}\n\n{code}"
    if architecture:
        return Bundle(source, compile_mpy(source, "model.py", architecture), ".mpy", size, sound.format)
    return Bundle(source, source.encode(), ".py", size, sound.format)


def _constants(model: Model, sound: SoundModel) -> str:
    constants = {
        "FORMAT": sound.format,
        "DIGEST": model.digest,
        "LABELS": sound.alarm.labels,
        "TARGET": sound.target_index,
        "FEATURES": sound.alarm.features,
        "GATE_MARGIN": sound.alarm.gate_margin,
        "RULE": sound.rule_words,
        "TABLES": tuple(sound.alarm.tables)[: _FIRST_TABLES if sound.format == 1 else None],
        "KNOWN_FRAMES": _known_frames(sound.alarm, _KNOWN_HOPS[sound.format]),
    }
    # As ASCII literals, labels stay text whatever they hold.
    return SOURCE_HEADING + "".join(f"{name} = {value!a}\n" for name, value in constants.items())


def _known_frames(alarm: FrameForest, hops: int) -> tuple[bytes, tuple[tuple[int, ...], ...]]:
    """Noise that grows from very quiet to clipping, with the features and votes that it must give."""
    noise = np.random.RandomState(0).standard_normal(hops * HOP)
    sound = noise * np.geomspace(0.0005, 0.7, len(noise))
    frames = replace(alarm, gate_margin=0).stream().feed(sound)
    results = np.hstack([frames.features, alarm.votes(frames)])
    return (to_words(sound) >> 16).astype("<i2").tobytes(), tuple(map(tuple, results.tolist()))
