"""Train a sound model by either recipe."""

from dataclasses import replace
from pathlib import Path

from boltear.boards import board_named
from boltear.methods.sound import Options
from boltear.methods.sound.checks import checked_clips
from boltear.methods.sound.clips import file_digest
from boltear.methods.sound.field.recipe import train_field
from boltear.methods.sound.marked import clips_of, with_comparison
from boltear.methods.sound.paper.recipe import train_paper
from boltear.model_file import Model
from boltear.progress import Progress
from boltear.recordings import Dataset
from boltear.report import Report
from boltear.sound.microphone_tag import microphone_settings


def train(dataset: Dataset, options: Options, progress: Progress) -> tuple[Model, Report]:
    notes = {"board": board_named(options.board).name, "microphone": microphone_settings(dataset)}
    clips, target = checked_clips(dataset, options.target, progress, recipe=options.recipe)
    recipe = train_field if options.recipe == "field" else train_paper
    sound, report, deaf, learnt = recipe(clips + clips_of(options.marked, target), target, options, progress)
    if options.marked:
        report = with_comparison(report, sound, options.marked)
    first = (*dataset.examples, *dataset.unmarked)[0].recording
    sound = replace(sound, channel=first.channels[0] if first.picked else None)
    digests = sorted(file_digest(Path(file)) for file in {clip.file for clip in learnt if clip.file})
    labels = tuple(sorted({target, *(clip.label for clip in clips)}))
    settings = {**notes, "trained_on": digests, **({"deaf": deaf} if deaf else {})}
    return sound.to_model(options.recipe, labels, settings), report
