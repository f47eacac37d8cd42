// One boot of an emulated Pico, started by pico.py. A reset ends the process; the flash is a file.
// Emulated time follows the 125 MHz clock's cycles, and never runs faster than the wall clock.
const fs = require("fs");
const { Simulator, USBCDC, ConsoleLogger, LogLevel } = require("rp2040js");
const { attachFlash } = require("./flash.js");
const { attachMicrophone } = require("./microphone.js");

const CYCLE_NS = 8;
const SLICE_NS = 1e6; // between looks at the serial port
const [WATCHDOG, ROSC, ROSC_RANDOM_BIT] = [0x40058, 0x40060, 0x1c];

const settings = JSON.parse(process.argv[2]);
const bytesOf = (path) => new Uint8Array(fs.readFileSync(path)).buffer;
const { rp2040: chip, clock } = new Simulator();
chip.logger = new ConsoleLogger(LogLevel.Error, false);
console.warn = () => {}; // the firmware polls the FIFO of a second core, which is not emulated
chip.loadBootrom(new Uint32Array(bytesOf(settings.bootrom)));
attachFlash(chip, settings.flash);
attachMicrophone(chip, new Int32Array(bytesOf(settings.words)), settings.pins);

const watchdog = chip.peripherals[WATCHDOG];
watchdog.reason = settings.reason;
watchdog.onWatchdogTrigger = () => {
  exchangeBytes();
  process.exit(80 + watchdog.reason);
};
// os.urandom reads this bit, which rp2040js leaves constant.
chip.peripherals[ROSC].readUint32 = (offset) => (offset === ROSC_RANDOM_BIT ? Math.round(Math.random()) : 0xffffffff);

const usb = new USBCDC(chip.usbCtrl);
const incoming = Buffer.alloc(512);
let outgoing = [];
let connected = false;
usb.onDeviceConnected = () => (connected = true);
usb.onSerialData = (bytes) => outgoing.push(...bytes);

function unlessBlocked(transfer) {
  try {
    return transfer();
  } catch (error) {
    if (error.code === "EAGAIN") return 0;
    throw error;
  }
}

function exchangeBytes() {
  if (outgoing.length) outgoing = outgoing.slice(unlessBlocked(() => fs.writeSync(settings.serial, Buffer.from(outgoing))));
  const room = usb.txFIFO.size - usb.txFIFO.itemCount;
  if (!connected || !room) return;
  const count = unlessBlocked(() => fs.readSync(settings.serial, incoming, 0, room));
  incoming.subarray(0, count).forEach((byte) => usb.sendSerialByte(byte));
}

function runSlice() {
  const { core } = chip;
  const end = clock.nanos + SLICE_NS;
  while (clock.nanos < end) {
    if (!core.waiting) clock.tick(CYCLE_NS * core.executeInstruction());
    else clock.tick(clock.nextAlarm ? Math.min(clock.nanosToNextAlarm, SLICE_NS) : SLICE_NS);
  }
}

const parent = process.ppid;
const sleeper = new Int32Array(new SharedArrayBuffer(4));
chip.core.PC = 0x10000000;
while (process.ppid === parent) {
  const [wallMs, emulatedNs] = [performance.now(), clock.nanos];
  runSlice();
  exchangeBytes();
  const aheadMs = (clock.nanos - emulatedNs) / 1e6 - (performance.now() - wallMs);
  if (aheadMs > 0) Atomics.wait(sleeper, 0, 0, aheadMs);
}
