"""What `train` and `evaluate` say about an alarm."""

from collections.abc import Mapping, Sequence
from math import ceil
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import gammaincinv

from boltear.boards import BOARDS, Board
from boltear.learning.confusion import Confusion
from boltear.methods.sound.clips import Clip
from boltear.methods.sound.field.calibration import rule_at
from boltear.methods.sound.simulation.mixtures import at_peak
from boltear.methods.sound.trial import LASTING_S, RATTLE_S, RETUNED_SNR_DB, SNRS_DB, TOLERANCE_S, Trial
from boltear.report import Plot, Report, Section, Sound, Table
from boltear.sound.model import SoundModel
from boltear.sound.spectrogram import spectrogram_plot
from boltear_core.framing import HOP, RATE_HZ

if TYPE_CHECKING:
    from matplotlib.figure import Figure

HOURS_PER_MONTH = 730.5
_MISTAKES_SHOWN = 3


def false_alarm_bound(count: int, hours: float) -> float:
    """The 95% upper bound on false alarms an hour, if they come independently."""
    return float(gammaincinv(count + 1, 0.95) / hours)


def alarm_report(
    model: SoundModel,
    trial: Trial,
    called: Mapping[Clip, str],
    training: Sequence[Section] = (),
    board: Board | None = None,
) -> Report:
    """`called` is the label that each clip got. `training` and `board` are given by a model's trainer."""
    labels = sorted({clip.label for clip in called} | set(called.values()))
    pairs = np.array([(labels.index(clip.label), labels.index(name)) for clip, name in called.items()])
    confusion = Confusion.of(labels, *pairs.T)
    where = "groups held out of training" if training else "these recordings"
    verdict, scores, sections = _findings(model, trial, where)

    if heard := [name == model.target for clip, name in called.items() if clip.label == model.target]:
        verdict.append(f"It heard {model.target} in {sum(heard)} of the {len(heard)} recordings so labelled.")
    if {clip.label for clip in called} & {model.target, *(model.naming or model.alarm).labels}:
        verdict.append(f"It gave {confusion.accuracy:.0%} of all {len(called)} recordings their own label.")
        scores["recording_accuracy"] = confusion.accuracy
    sections.append(confusion.section("Whole recordings", f"The label that each recording gets, on {where}."))
    sections += [*training, fit_section(model, board), _mistakes_section(model, trial)]
    return Report(f"Sound alarm for {model.target}", verdict, scores, sections)


def _findings(
    model: SoundModel, trial: Trial, where: str
) -> tuple[list[str], dict[str, float], list[Section]]:
    verdict, sections = [], []
    scores: dict[str, float] = {}
    found = {snr: trial.found(trial.rattles_at(snr), model.rule) for snr in SNRS_DB if trial.rattles}
    if found:
        verdict.append(
            f"On {where}, the alarm found {found[0]:.0%} of half-second bursts of {model.target} in noise as "
            f"loud as they were, and {found[-5]:.0%} in noise 5 dB louder."
        )
        scores |= {f"found_at_{snr}_db": share for snr, share in found.items()}
        sections += [_found_section(model, trial, found), _trade_off_section(model, trial)]
    if trial.noises:
        count, hours = len(trial.false_alarms(model.rule)), trial.noise_hours
        per_month = false_alarm_bound(count, hours) * HOURS_PER_MONTH
        verdict.append(
            f"It raised {count or 'no'} false alarm{'' if count == 1 else 's'} in {60 * hours:.1f} minutes "
            f"of other sounds. That supports a bound of {per_month:,.0f} a month (95% confidence); "
            "longer recordings of the site lower it."
        )
        scores |= {
            "false_alarms": count,
            "noise_minutes": 60 * hours,
            "false_alarms_per_month_at_most": per_month,
        }
    if found:
        brief, lasting = (
            trial.found(each, model.rule) for each in (trial.retuned_brief, trial.retuned_lasting)
        )
        scores |= {"found_retuned_brief": brief, "found_retuned_lasting": lasting}
        verdict.append(
            f"With the resonances moved, as a stand-in for another structure, it found {lasting:.0%} of "
            f"{LASTING_S:.0f} s bursts and {brief:.0%} of half-second ones, at {RETUNED_SNR_DB} dB over the "
            "noise. Check each node with a staged rattle."
        )
    return verdict, scores, sections


def _found_section(model: SoundModel, trial: Trial, found: dict[int, float]) -> Section:
    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        axes.plot(list(found), [100 * share for share in found.values()], "o-")
        for snr_db, share in found.items():
            axes.annotate(
                f"{share:.0%}", (snr_db, 100 * share), (0, 6), textcoords="offset points", ha="center"
            )
        axes.set(xlabel="signal-to-noise ratio (dB)", ylabel="found (%)", ylim=(0, 112), xticks=list(found))

    text = (
        f"At each level, {len(trial.rattles_at(0))} bursts of {model.target}, {RATTLE_S} s long, were "
        "mixed into the other sounds, with peaks from -30 to -3 dBFS. An event counts if it overlaps its "
        f"burst, and starts and ends within {TOLERANCE_S} s of it."
    )
    return Section(
        "Rattles found", [text, Plot("At 0 dB the burst is as loud as the noise.", draw, (8, 2.6))]
    )


def _trade_off_section(model: SoundModel, trial: Trial) -> Section:
    def draw(figure: "Figure") -> None:
        window = model.rule.window_frames
        full = window * model.alarm.trees
        rules = [
            model.rule,
            *(
                rule_at(window, ceil(share * full), model.rule.lasting_onset)
                for share in np.linspace(0.04, 1, 25)
            ),
        ]
        rates = [len(trial.false_alarms(rule)) / trial.noise_hours for rule in rules]
        axes = figure.subplots()
        for snr_db in 0, -5:
            missed = [100 * (1 - trial.found(trial.rattles_at(snr_db), rule)) for rule in rules]
            (line,) = axes.plot(rates[1:], missed[1:], ".-", label=f"{snr_db} dB")
            axes.plot(rates[0], missed[0], "o", color=line.get_color(), markersize=11, fillstyle="none")
        axes.set_xscale("symlog", linthresh=10)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.set(xlabel="false alarms an hour", ylabel="missed (%)", xlim=(-0.5, max(10, 1.2 * max(rates))))
        axes.legend()

    text = "Each dot is one threshold. Training with --false-alarms-per-hour moves along these curves."
    return Section("Misses against false alarms", [text, Plot("The rings mark this model.", draw, (8, 2.8))])


def fit_section(model: SoundModel, board: Board | None) -> Section:
    nodes = len(model.alarm.forest.feature)
    rows = [
        [
            name,
            ceil(nodes * kind.bytes_per_node / 1000),
            kind.forest_bytes // 1000,
            "yes" if nodes <= kind.max_nodes else "no",
        ]
        for name, kind in BOARDS.items()
    ]
    text = (
        f"The forest has {model.alarm.trees} trees and {nodes:,} nodes"
        f"{f', sized for {board.name}' if board else ''}. Exporting it gives the exact size."
    )
    return Section("Fit on the board", [text, Table(["board", "needs (KB)", "has (KB)", "fits"], rows)])


def _mistakes_section(model: SoundModel, trial: Trial) -> Section:
    alarms = sorted(trial.false_alarms(model.rule), key=lambda pair: -pair[1].confidence)
    shown = [
        (f"False alarm in {hearing.name}", hearing, (event.start_s, event.end_s))
        for hearing, event in alarms[:_MISTAKES_SHOWN]
    ]
    window = np.ones(model.rule.window_frames)
    scored = [
        (np.convolve(votes, window), hearing)
        for hearing in trial.noises
        if (votes := hearing.votes[:, model.target_index]).any()
    ]
    if scored and not shown:
        scores, hearing = max(scored, key=lambda pair: pair[0].max())
        end_s = float(scores.argmax() + 2) * HOP / RATE_HZ
        caption = f"Nearest to a false alarm, at {scores.max() / model.rule.onset_score:.0%} of the threshold"
        shown.append(
            (f"{caption}: {hearing.name}", hearing, (max(end_s - len(window) * HOP / RATE_HZ, 0), end_s))
        )
    clearest_first = [hearing for snr_db in reversed(SNRS_DB) for hearing in trial.rattles_at(snr_db)]
    missed = [hearing for hearing in clearest_first if not trial.finds(hearing, model.rule)]
    shown += [
        (f"Missed: {hearing.name}", hearing, hearing.target_s)
        for hearing in missed[:_MISTAKES_SHOWN]
        if hearing.target_s
    ]

    parts: list[str | Plot | Sound] = [] if shown else ["There were none."]
    for caption, hearing, span_s in shown:
        from_s = max(span_s[0] - 1.5, 0)
        excerpt = hearing.scene().sound[int(from_s * RATE_HZ) : int((from_s + 4) * RATE_HZ)]
        parts += [
            spectrogram_plot(caption, [excerpt], len(excerpt), [span_s], from_s),
            Sound(at_peak(excerpt, -3), RATE_HZ),
        ]
    return Section("Worst mistakes", parts)
