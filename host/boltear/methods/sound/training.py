"""Train a sound model by either recipe, and score one on recordings."""

from dataclasses import replace

from boltear.boards import board_named
from boltear.learning.parallel import run_jobs
from boltear.methods.sound import Options
from boltear.methods.sound.checks import checked_clips
from boltear.methods.sound.classifier import judge_sound
from boltear.methods.sound.clips import load_clips
from boltear.methods.sound.report import alarm_report, fit_section
from boltear.methods.sound.simulation.mixtures import Sources
from boltear.methods.sound.trial import RATTLES_PER_SNR, run_trial
from boltear.model_file import Model
from boltear.progress import Progress
from boltear.recordings import Dataset
from boltear.report import Report
from boltear.sound.microphone_tag import microphone_settings
from boltear.sound.model import SoundModel


def train_sound(dataset: Dataset, options: Options, progress: Progress) -> tuple[Model, Report]:
    board = board_named(options.board)
    notes = {"board": board.name, "microphone": microphone_settings(dataset)}
    clips, target = checked_clips(dataset, options.target, progress)
    if options.recipe == "field":  # the recipes load scikit-learn, which evaluation does without
        from boltear.methods.sound.field.recipe import train_field as recipe
    else:
        from boltear.methods.sound.paper.recipe import train_paper as recipe
    sound, findings = recipe(clips, target, options, progress)
    if options.recipe == "paper":
        findings = replace(findings, sections=[*findings.sections, fit_section(sound, None)])
    return sound.to_model(options.recipe, tuple(sorted({clip.label for clip in clips})), notes), findings


def evaluate_sound(model: Model, dataset: Dataset, progress: Progress) -> Report:
    """Every label but the target counts as harmless, also those that the model has never met."""
    sound, clips = SoundModel.from_model(model), load_clips(dataset, progress)
    if sound.target not in dataset.labels:
        progress.note(
            f"{dataset.root} has no label {sound.target!r}, so every event counts as a false alarm."
        )
    jobs = [(sound, [clip.samples]) for clip in clips]
    verdicts = run_jobs(judge_sound, jobs, progress=progress, stage="Classifying")
    progress.step("Counting misses and false alarms")
    trial = run_trial(sound, Sources.of(clips, sound.target), RATTLES_PER_SNR, seed=0)
    return alarm_report(sound, trial, {clip: v.label for clip, v in zip(clips, verdicts, strict=True)})
