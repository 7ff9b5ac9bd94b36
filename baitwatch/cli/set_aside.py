"""Tells the user which records were set aside, without flooding the terminal."""

from typing import TYPE_CHECKING

from baitwatch.cli.output import say

if TYPE_CHECKING:
    from baitwatch.records import DeadLetter

SHOWN = 20


class SetAside:
    def __init__(self) -> None:
        self.count = 0

    def __call__(self, letter: "DeadLetter") -> None:
        self.count += 1
        if self.count <= SHOWN:
            say(f"Set aside {letter.origin}, {letter.position}: {letter.reason}")

    @property
    def summary(self) -> str:
        shown = f" (the first {SHOWN} are shown)" if self.count > SHOWN else ""
        return f"{self.count:,} bad record{'s' * (self.count != 1)} set aside{shown}"
