"""How library code tells its caller what it is doing. It never prints."""


class Progress:
    """Silent. Subclass it to show the calls, as the command line does."""

    def step(self, stage: str, done: int = 0, total: int | None = None) -> None:
        """`done` of `total` units of `stage` are finished. A new stage ends the previous one."""

    def note(self, message: str) -> None:
        """Something that the user should read, such as a skipped or truncated file."""


SILENT = Progress()
