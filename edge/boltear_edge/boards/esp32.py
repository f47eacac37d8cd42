"""ESP32 and ESP32-S3. A flash write holds back the I2S interrupt, so here too it stops the microphone."""

import machine

from boltear_edge.boards.microcontroller import Microcontroller

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class ESP32(Microcontroller):
    kind = "esp32"
    default_pins = (32, 25, 33)
    reserved_pins: "tuple[int, ...]" = (1, 3, 6, 7, 8, 9, 10, 11)  # the console and the flash
    baud = 115200

    def __init__(self) -> None:
        super().__init__()
        self.reset_by_watchdog = machine.reset_cause() == machine.WDT_RESET

    def configure(self, settings: "dict[str, Any]") -> "dict[str, Any]":
        chosen = super().configure(settings)
        if self.kind == "esp32" and chosen["microphone"] == "sph0645":
            self.shift += 1  # it changes its data on the wrong clock edge, and this chip reads it doubled
        return chosen


class ESP32S3(ESP32):
    kind = "esp32s3"
    default_pins = (4, 5, 6)
    reserved_pins = (19, 20, 26, 27, 28, 29, 30, 31, 32, 43, 44)  # USB, the flash and the console
