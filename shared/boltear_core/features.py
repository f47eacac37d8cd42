"""One hop of microphone words in, one frame's features out. The trainer and the node both run this."""

import sys
from array import array
from collections import namedtuple

from boltear_core.bands import OCTAVE, mix_features, sum_bands, take_logs
from boltear_core.context import CONTEXT_WORDS, ZONE_BINS, ZONES, follow_context, match_peaks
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
from boltear_core.spectrum import BINS, transform, unpack_power

TYPE_CHECKING = False
if not TYPE_CHECKING and sys.implementation.name != "micropython":
    from boltear_core.host import const, micropython
else:
    import micropython
if TYPE_CHECKING:
    from typing import Any

MAX_FEATURES = const(128)
PLAIN_SHIFT = const(16)  # a word's top 16 bits are the sample: no gain

# Tables are little-endian 32-bit words as bytes, computed on the workstation for each model.
# `modes` is empty for a model with no context features.
Tables = namedtuple(
    "Tables", ("hann", "butterflies", "unpacking", "filterbank", "mantissas", "modes", "mixing")
)
Buffers = namedtuple(
    "Buffers", ("history", "meter", "gate", "frame", "spare", "slopes", "context", "levels", "features")
)


def zeros(words: int) -> "array[int]":
    return array("i", bytes(4 * words))


def new_buffers() -> Buffers:
    return Buffers(
        history=zeros(FRAME),
        meter=zeros(METER_WORDS),
        gate=zeros(GATE_WORDS),
        frame=zeros(FRAME),
        spare=zeros(3 * (BINS + 3)),  # also the power: three words a bin, and a last block may overhang
        slopes=zeros(ZONES * ZONE_BINS),
        context=zeros(CONTEXT_WORDS),
        levels=zeros(MAX_FEATURES),
        features=zeros(MAX_FEATURES),
    )


@micropython.native
def analyse(words: "Any", shift: int, margin: int, tables: Tables, buffers: Buffers) -> int:
    """Returns 1 if the gate is open, and then `buffers.features` are this frame's."""
    hann, butterflies, unpacking, filterbank, mantissas, modes, mixing = tables
    history, meter, gate, frame, spare, slopes, context, levels, features = buffers

    take_hop(history, words, meter, shift)
    normalise_frame(frame, window_frame(history, hann, frame, meter), meter)
    levels[0] = meter[ENERGY]
    take_logs(levels, 1, mantissas)
    scaled_level = levels[0]
    level = scaled_level + OCTAVE * meter[EXPONENT]
    gate_open = pass_gate(gate, level, margin)
    if not gate_open and len(modes) == 0:  # the context must hear the quiet frames too
        return 0

    transform(frame, spare, butterflies)
    unpack_power(0, 0, unpacking, frame, spare)
    count = sum_bands(filterbank, spare, levels, meter[ENERGY])
    take_logs(levels, count, mantissas)
    # The bands are on the normalised frame's scale. These two let a feature be a ratio, or absolute.
    levels[count] = scaled_level
    levels[count + 1] = level
    if len(modes):
        match_peaks(spare, slopes, modes, context)
        follow_context(context, levels, count)
    mix_features(mixing, levels, features)
    return gate_open
