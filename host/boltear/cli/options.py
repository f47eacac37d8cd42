"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from boltear.cli.rows import RowFormat

ModelArgument = Annotated[Path, Argument(metavar="MODEL", help="A model file from `boltear train`.")]
DataArgument = Annotated[
    Path, Argument(metavar="DATA", help="Recordings, as DATA/LABEL/FILE or DATA/LABEL/GROUP/FILE.")
]
FilesArgument = Annotated[list[Path], Argument(metavar="FILE...", help="Recordings, or folders of them.")]
FormatOption = Annotated[RowFormat, Option("--format", help="How to print the rows.")]
RateOption = Annotated[
    float | None, Option("--rate", metavar="HZ", help="The sample rate of files that do not state theirs.")
]
ChannelOption = Annotated[
    str | None, Option("--channel", metavar="NAME", help="Read only this channel; `inspect` lists them.")
]
PortOption = Annotated[
    str | None, Option("--port", help="A serial port or pyserial URL. Optional with one board attached.")
]
