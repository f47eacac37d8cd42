"""One hop of microphone words in, one frame's features out. The trainer and the node both run this."""

import sys
from array import array
from collections import namedtuple

from boltear_core import impacts, resonances, ringing
from boltear_core.bands import OCTAVE, mix_features, sum_bands, take_logs
from boltear_core.context import CONTEXT_WORDS, ZONE_BINS, ZONES, follow_context, match_peaks
from boltear_core.cues import CUES, FIRST_CUE, TOTALS, average_cues, publish_cues
from boltear_core.framing import (
    ENERGY,
    EXPONENT,
    FRAME,
    METER_WORDS,
    normalise_frame,
    take_hop,
    window_frame,
)
from boltear_core.gate import GATE_WORDS, pass_gate
from boltear_core.impacts import (
    SLOW_FALLS,
    STEPS,
    follow_beat,
    follow_envelope,
    follow_level,
    limit_falls,
    take_envelope,
)
from boltear_core.resonances import (
    LEVELS,
    add_power,
    describe_lines,
    follow_lines,
    match_pattern,
    take_power,
)
from boltear_core.response import RESPONSE_WORDS, VOTER_WORDS, count_moves, follow_moves, weigh_bins
from boltear_core.ringing import SLOTS, count_turns, follow_turns, take_phases
from boltear_core.spectrum import BINS, transform, unpack_power

TYPE_CHECKING = False
if not TYPE_CHECKING and sys.implementation.name != "micropython":
    from boltear_core.host import const, micropython
else:
    import micropython
if TYPE_CHECKING:
    from typing import Any

MAX_FEATURES = const(128)
_PATTERN_BYTES = const(224)  # in a row: one for each bin of `resonances`
PLAIN_SHIFT = const(16)  # a word's top 16 bits are the sample: no gain

# Tables are bytes, computed on the workstation for each model: little-endian 32-bit words, but for `pattern`.
# `modes` is empty without context features, `order` without cues, and `pattern` without a match.
Tables = namedtuple(
    "Tables",
    ("hann", "butterflies", "unpacking", "filterbank", "mantissas", "modes", "mixing", "order", "pattern"),
)
# fmt: off
Buffers = namedtuple("Buffers", (
    "history", "meter", "gate", "spare", "levels", "features", "slopes", "context",
    "turn", "frame", "sums", "bins", "lines", "spacing", "matches",  # from `sums`, for `resonances`
    "phases", "counts", "turns", "voters", "response",  # for `ringing` and `response`
    "envelope", "past", "beat", "blocks",  # for `impacts`
    "totals", "means", "cues",
))
# fmt: on


def zeros(words: int) -> "array[int]":
    return array("i", bytes(4 * words))


def new_buffers(tables: Tables) -> Buffers:
    def for_cues(words: int) -> "array[int]":
        return zeros(words if tables.order else 1)

    return Buffers(
        history=zeros(FRAME),
        meter=zeros(METER_WORDS),
        gate=zeros(GATE_WORDS),
        spare=zeros(3 * (BINS + 3)),  # also the power: three words a bin, and a last block may overhang
        levels=zeros(FIRST_CUE + CUES),
        features=zeros(MAX_FEATURES),
        slopes=zeros(ZONES * ZONE_BINS if tables.modes else 1),
        context=zeros(CONTEXT_WORDS),
        turn=zeros(1),
        frame=zeros(FRAME),
        sums=for_cues(LEVELS + 1),
        bins=for_cues(LEVELS + 1),
        lines=for_cues(4 * resonances.BINS),
        spacing=for_cues(resonances.SPACING_WORDS),
        matches=for_cues(resonances.SHIFTS + resonances.MOST_DISMISSED),
        phases=for_cues(ringing.PHASE_WORDS),
        counts=for_cues(ringing.COUNT_WORDS),
        turns=for_cues(ringing.MEAN_WORDS),
        voters=for_cues(VOTER_WORDS),
        response=for_cues(RESPONSE_WORDS),
        envelope=for_cues(STEPS),
        past=for_cues(impacts.PAST_WORDS),
        beat=for_cues(impacts.BEAT_WORDS),
        blocks=for_cues(impacts.BLOCKS),
        totals=for_cues(TOTALS),
        means=for_cues(CUES),
        cues=for_cues(CUES),
    )


@micropython.native
def analyse(words: "Any", shift: int, margin: int, tables: Tables, buffers: Buffers) -> int:
    """Returns 1 if the gate is open, and then `buffers.features` are this frame's."""
    hann, butterflies, unpacking, filterbank, mantissas, modes, mixing, order, pattern = tables
    # fmt: off
    (
        history, meter, gate, spare, levels, features, slopes, context, turn, frame, sums, bins, lines,
        spacing, matches, phases, counts, turns, voters, response, envelope, past, beat, blocks, totals,
        means, cues,
    ) = buffers
    # fmt: on
    has_context, has_cues = len(modes) > 0, len(order) > 0
    take_hop(history, words, meter, shift)
    normalise_frame(frame, window_frame(history, hann, frame, meter), meter)
    energy, exponent = meter[ENERGY], meter[EXPONENT]
    levels[0] = energy
    take_logs(levels, 1, mantissas)
    scaled_level = levels[0]
    level = scaled_level + OCTAVE * exponent
    gate_open = pass_gate(gate, level, margin)
    if not (gate_open or has_context or has_cues):  # those must hear the quiet frames too
        return 0

    transform(frame, spare, butterflies)
    unpack_power(0, 0, unpacking, frame, spare)
    count = 0
    if len(filterbank) > 4:  # the cues need no bands
        count = sum_bands(filterbank, spare, levels, energy)
        take_logs(levels, count, mantissas)
    # The bands are on the normalised frame's scale. These two let a feature be a ratio, or absolute.
    levels[count] = scaled_level
    levels[count + 1] = level
    if has_context:
        match_peaks(spare, slopes, modes, context)
        follow_context(context, levels, count)
    if has_cues:
        slot = turn[0]
        turn[0] = (slot + 1) % SLOTS
        add_power(sums, spare, exponent)
        take_phases(order, frame, phases, slot)
        count_turns(phases, phases, counts, slot)
        count_moves(voters, spare, response, exponent)
        follow_moves(response, totals)
        take_envelope(history, 0, envelope)
        take_logs(envelope, STEPS, mantissas)
        follow_envelope(past, 0, envelope, beat, totals)
        follow_beat(beat, beat, totals)
        stage = slot & 3  # a block's work is spread over four frames
        if stage == 3:
            take_power(sums, bins)
            take_logs(bins, LEVELS, mantissas)
            follow_level(bins, blocks, totals)
            follow_turns(turns, 0, counts, totals, 2)
        elif stage == 0:
            follow_lines(lines, 0, bins, totals)
            weigh_bins(voters, lines, response)
            follow_turns(turns, 0, counts, totals, 1)
        elif stage == 1:
            follow_turns(turns, 0, counts, totals, 0)
            if len(pattern):
                match_pattern(lines, pattern, matches, totals, len(pattern) // _PATTERN_BYTES)
        else:
            describe_lines(lines, lines, spacing, totals)
            limit_falls(totals, means[SLOW_FALLS] >> 4)
            average_cues(means, cues, totals)
            take_logs(cues, CUES, mantissas)
            publish_cues(cues, levels)
    mix_features(mixing, levels, features)
    return gate_open
