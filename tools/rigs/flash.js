// Writable flash, which rp2040js lacks: the boot ROM's flash routines are replaced by breakpoints.
const fs = require("fs");

// Typical times of the Pico's W25Q16JV. Interrupts stay masked meanwhile and DMA runs on, as on a board.
const [SECTOR_BYTES, SECTOR_ERASE_NS] = [4096, 45e6];
const [PAGE_BYTES, PAGE_PROGRAM_NS] = [256, 0.4e6];
const [BKPT, BX_LR, ROM_TABLE_POINTER] = [0xbe00, 0x4770, 0x14];

exports.attachFlash = (chip, path) => {
  chip.flash.set(fs.readFileSync(path));
  const file = fs.openSync(path, "r+");

  function write(start, count, newByte, nanos) {
    for (let index = 0; index < count; index++) chip.flash[start + index] = newByte(index);
    fs.writeSync(file, chip.flash, start, count, start);
    chip.clock.tick(nanos);
  }

  const nothing = () => {};
  // By their codes in the ROM's table (RP2040 datasheet, 2.8.3). They take the core's registers.
  const routines = Object.entries({
    RE: ([start, count]) => write(start, count, () => 0xff, (count / SECTOR_BYTES) * SECTOR_ERASE_NS),
    RP: ([start, source, count]) => {
      const programmed = (index) => chip.flash[start + index] & chip.readUint8(source + index);
      write(start, count, programmed, (count / PAGE_BYTES) * PAGE_PROGRAM_NS);
    },
    IF: nothing,
    EX: nothing,
    FC: nothing,
  });

  const rom = new Uint16Array(chip.bootrom.buffer);
  for (let entry = rom[ROM_TABLE_POINTER / 2] / 2; rom[entry]; entry += 2) {
    const code = String.fromCharCode(rom[entry] & 0xff, rom[entry] >> 8);
    const number = routines.findIndex(([name]) => name === code);
    if (number >= 0) rom.set([BKPT | (number + 1), BX_LR], rom[entry + 1] >> 1);
  }
  chip.onBreak = (number) => {
    const routine = routines[number - 1];
    if (!routine) throw new Error(`The firmware crashed at 0x${chip.core.PC.toString(16)}`);
    routine[1](chip.core.registers);
  };
};
