"""`detect`: the events that a node would log, from recordings on the workstation."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from boltear.errors import BoltearError
from boltear.findings.rule import DEFAULT_RULE, AlarmRule
from boltear.model_file import ModelSource, load_model
from boltear.outputs import PICTURE, replacing
from boltear.parallel import attempt_each
from boltear.progress import SILENT, Progress
from boltear.recordings import Files, ReadOptions, Recording, find_recordings, open_recording
from boltear.sound.events import SoundEvent
from boltear.sound.listening import Listening, listen
from boltear.sound.model import SoundModel
from boltear.wav import save_wav
from boltear_core.framing import RATE_HZ

if TYPE_CHECKING:
    from boltear.sound.alarms import SoundAlarm

CLIP_MARGIN_S = 1.0
MAX_CLIP_S = 600.0


@dataclass(frozen=True)
class Detections:
    """The events in one file."""

    file: str
    label: str
    events: tuple[SoundEvent, ...] = ()
    recording: Recording | None = None
    error: str | None = None  # why the file could not be listened to
    warning: str | None = None  # why a rattle in it could have been missed
    _heard: Listening | None = field(default=None, compare=False, repr=False)


def detect(
    model: ModelSource,
    files: Files,
    *,
    rate_hz: float | None = None,
    channel: str | None = None,
    read_options: ReadOptions | None = None,
    progress: Progress = SILENT,
) -> Iterator[Detections]:
    """One result for each file, in order. Every channel is heard. Files are streamed, one on each core."""
    sound = SoundModel.from_model(load_model(model, "sound"))
    abandoned = threading.Event()

    def hear(path: Path) -> Detections:
        recording = open_recording(
            path, rate_hz=rate_hz, channel=channel, read_options=read_options, progress=progress
        )
        heard = listen(sound, recording, abandoned)
        if heard.warning:
            progress.note(heard.warning)
        return Detections(
            str(path), sound.target, heard.events, recording, warning=heard.warning, _heard=heard
        )

    for path, found in attempt_each(hear, find_recordings(files, progress), abandoned):
        yield (
            Detections(str(path), sound.target, error=str(found))
            if isinstance(found, BoltearError)
            else found
        )


def alarms_in(found: Detections, rule: AlarmRule = DEFAULT_RULE) -> list["SoundAlarm"]:
    """The alarms that a file's sound would raise through a node."""
    from boltear.sound.alarms import find_alarms

    return find_alarms(found.recording, found._heard, rule) if found.recording and found._heard else []


def save_clips(found: Detections, folder: str | PathLike[str]) -> list[Path]:
    """Write the sound around each event, in a folder named after its recording, which is then its group."""
    paths: list[Path] = []
    if found.recording is None:
        return paths
    for event in found.events:
        start_s = event.start_s - CLIP_MARGIN_S
        end_s = min(event.end_s + CLIP_MARGIN_S, start_s + MAX_CLIP_S)
        region = found.recording.preferring(event.channel).region(start_s, end_s)
        paths.append(_unused(Path(folder, _folder_name(found.recording.path), f"{event.start_s:09.2f}s.wav")))
        save_wav(paths[-1], region.mono(RATE_HZ), RATE_HZ)
    return paths


def save_plot(found: Detections, place: str | PathLike[str]) -> Path | None:
    """Draw the events over the recording's spectrogram, in a .png file or in a folder, under its name."""
    from boltear.report.page import render_png
    from boltear.sound.spectrogram import spectrogram_plot

    if found.recording is None:
        return None
    recording, spans_s = found.recording, [(event.start_s, event.end_s) for event in found.events]
    samples = round(recording.samples * RATE_HZ / recording.known_rate_hz())
    plot = spectrogram_plot(
        f"{found.label} in {recording.path.name}", recording.stream(RATE_HZ), samples, spans_s
    )
    path = Path(place) if is_picture(place) else _unused(Path(place, f"{recording.path.stem}.png"))
    with replacing(path, PICTURE) as file:
        file.write(render_png(plot, titled=True))
    return path


def is_picture(place: str | PathLike[str]) -> bool:
    return Path(place).suffix.lower() == ".png"


def _unused(path: Path) -> Path:
    """Recordings in different folders often share a name."""
    free, copy = path, 1
    while free.exists():
        copy += 1
        free = path.with_stem(f"{path.stem}-{copy}")
    return free


def _folder_name(recording: Path) -> str:
    """The stem of `...wav` is `..`, which leads out of the folder."""
    return recording.stem if recording.stem.strip(". ") else f"_{recording.name}"
