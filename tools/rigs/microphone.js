// An I2S microphone on the left channel, bit by bit, so that the firmware's own PIO program and DMA run.
// Like an INMP441, it gives zeros while it powers up or wakes. At each boot its 32-bit words start once it
// has powered up, and then their last second repeats. Sound that passes while the clock is stopped is lost.
const RATE_HZ = 20000;
const [POWER_UP_SAMPLES, WAKE_UP_SAMPLES] = [4096, 256];
const STEPS_PER_TURN = 64; // of a state machine: one word

exports.attachMicrophone = (chip, words, [sck, ws, sd]) => {
  const { clock } = chip;
  const loop = Math.min(RATE_HZ, words.length);
  const wordAt = (index) => words[index < words.length ? index : words.length - loop + ((index - words.length) % loop)];
  let [position, awakeAt, stoppedNs] = [-POWER_UP_SAMPLES, 0, null];
  let shifter, clockHigh, right;

  const nextWord = () => (position++ < awakeAt ? 0 : wordAt(position - 1));

  function wake() {
    if (stoppedNs === null) {
      [shifter, clockHigh, right] = [nextWord(), true, false];
    } else {
      position += Math.round(((clock.nanos - stoppedNs) * RATE_HZ) / 1e9);
      awakeAt = Math.max(0, position + WAKE_UP_SAMPLES);
    }
  }

  function follow(pins) {
    if (Boolean(pins & (1 << sck)) === clockHigh) return;
    clockHigh = !clockHigh;
    if (!clockHigh) {
      chip.gpio[sd].setInputValue(shifter < 0);
      shifter <<= 1;
    } else if (Boolean(pins & (1 << ws)) !== right) {
      right = !right;
      shifter = right ? 0 : nextWord();
    }
  }

  // rp2040js runs PIO from a wall-clock timer and ignores its divider. This runs it from the chip's clock.
  for (const pio of chip.pio) {
    const turn = clock.createAlarm(() => {
      const machine = pio.machines.find(({ enabled }) => enabled);
      if (!machine) return;
      for (let step = 0; step < STEPS_PER_TURN; step++) {
        machine.step();
        follow(pio.pinValues);
      }
      stoppedNs = clock.nanos;
      turn.schedule((STEPS_PER_TURN * (machine.clockDivInt + machine.clockDivFrac / 256) * 1e9) / chip.clkSys);
    });
    pio.run = () => {
      wake();
      turn.schedule(0);
    };
  }
};
