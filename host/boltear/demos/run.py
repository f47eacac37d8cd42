"""`demo`: a method's whole path on synthetic data, with no hardware."""

from contextlib import nullcontext
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from boltear.demos import synthesise
from boltear.demos.warm_up import compiling_meanwhile
from boltear.errors import BoltearError
from boltear.methods import MethodName, method_named
from boltear.model_file import Model
from boltear.outputs import Kind, replacing
from boltear.progress import SILENT, Progress
from boltear.recordings import load_dataset
from boltear.workflow import TrainOptions, train

_MARKER = "SYNTHETIC.txt"
_MARKER_TEXT = """`boltear demo` made everything here. The recordings are synthetic.
train/ and test/ show the layout for your own: LABEL/GROUP/FILE, where a group is one joint, site or day.
"""
_MARKER_KIND = Kind("a demo's note", rb"`boltear demo`")


@dataclass(frozen=True)
class Demo:
    folder: Path
    rows: list[dict[str, Any]]  # what the model made of unheard data, beside the truth
    summary: str


def demo(
    folder: str | PathLike[str] = "boltear-demo",
    method: MethodName = "sound",
    *,
    seed: int = 0,
    progress: Progress = SILENT,
) -> Demo:
    """Synthesise recordings, train on them, and try the model on more. Each method has a subfolder."""
    method_named(method)
    folder = Path(folder, method)
    model = demo_model(folder, method, seed, progress)
    if method == "sound":
        return _listen_on_a_node(model, folder, seed, progress)
    return _classify_test_set(model, folder, progress)


def demo_model(folder: Path, method: MethodName, seed: int, progress: Progress) -> Model:
    if folder.is_dir() and any(folder.iterdir()) and not (folder / _MARKER).exists():
        raise BoltearError(f"{folder}: holds files that are not a demo's. Choose another folder with --out.")
    with replacing(folder / _MARKER, _MARKER_KIND) as file:
        file.write(_MARKER_TEXT.encode())
    progress.step("Making synthetic recordings")
    with compiling_meanwhile() if method == "sound" else nullcontext():
        synthesise(method, folder, seed)
        model, report = train(folder / "train", method, TrainOptions(seed=seed), progress=progress)
    model.save(folder / "model")
    report.save(folder / "model.html")
    return model


def _listen_on_a_node(model: Model, folder: Path, seed: int, progress: Progress) -> Demo:
    from boltear.demos.sound import unheard_scene, write_wav
    from boltear.emulator import Emulator
    from boltear.link.flash import flash
    from boltear.site.visit import pull

    sound, rattles = unheard_scene(seed)
    write_wav(folder / "scene.wav", sound)
    progress.step("Flashing an emulated node, and playing it a scene that it has not heard")
    with Emulator(folder / "scene.wav", fast=True) as node:
        flash(model, node.port, name="demo")
        events = pull(node.port, folder / "events.db").events

    pairs = [(r, e) for r in rattles for e in events if e.start_s < r[1] and e.end_s > r[0]]
    missed = [rattle for rattle in rattles if all(rattle != r for r, _ in pairs)]
    false = [event for event in events if all(event != e for _, e in pairs)]
    rows = [
        *(_row("found", rattle, (e.start_s, e.end_s, e.confidence)) for rattle, e in pairs),
        *(_row("missed", rattle, (None, None, None)) for rattle in missed),
        *(_row("false event", (None, None), (e.start_s, e.end_s, e.confidence)) for e in false),
    ]
    rows.sort(key=lambda row: row["true_start_s"] or row["start_s"])
    found = len(rattles) - len(missed)
    return Demo(
        folder,
        rows,
        f"Trained with no rattle, the node found {found} of {len(rattles)}, on a structure that it had never "
        f"heard. False events: {len(false)}.",
    )


def _row(result: str, truth: tuple[float | None, ...], pulled: tuple[float | None, ...]) -> dict[str, Any]:
    columns = "true_start_s", "true_end_s", "start_s", "end_s", "confidence", "result"
    return dict(zip(columns, (*truth, *pulled, result), strict=True))


def _classify_test_set(model: Model, folder: Path, progress: Progress) -> Demo:
    progress.step("Classifying recordings that it has not met")
    judge, rows = method_named(model.method).load_classifier(model), []
    for example in load_dataset(folder / "test").examples:
        verdict, file = judge(example.recording), example.recording.path.relative_to(folder).as_posix()
        rows.append(
            {"file": file, "truth": example.label, "label": verdict.label, "confidence": verdict.confidence}
        )
    right = sum(row["label"] == row["truth"] for row in rows)
    return Demo(folder, rows, f"{right} of {len(rows)} recordings got their true label.")
