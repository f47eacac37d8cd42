"""Real MicroPython without a board, for tests and benchmarks. Run tools/rigs/setup.sh once first.

`run_on_i386` is quick, and its viper is 32-bit like a board's. `run_on_pico` and `Pico` run real firmware
on an emulated RP2040, where time and memory are a Pico's. `run_on_armhf` and `run_on_xtensa` run the
Pico 2's and the ESP32's machine code under QEMU. Files are contents by their path on the board.
"""

from rigs.pico import Pico, run_on_pico
from rigs.unix import I386, i386_command, run_on_armhf, run_on_i386
from rigs.xtensa import run_on_xtensa

__all__ = ["I386", "Pico", "i386_command", "run_on_armhf", "run_on_i386", "run_on_pico", "run_on_xtensa"]
