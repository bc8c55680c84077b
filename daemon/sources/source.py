"""What every input looks like to its reader."""

import select
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ...audio.conditioning import Conditioner
from ...errors import EarmarkError


@dataclass(frozen=True, slots=True)
class Block:
    samples: np.ndarray  # 16 kHz mono float32
    dropped: int = 0  # samples lost just before these, because the machine was too slow


class Source(ABC):
    """Never blocks. Call `read` when one of `filenos` is readable, or after `wait_s`. Calling it more is harmless.

    A device or a stream may be opened for several of its channels. `place` counts those, from 0.
    """

    name: str  # for people, so it holds no password
    problem: str | None = None  # why no audio comes, with the remedy; None again once it does
    stall_s = 2.5  # without audio for this long, it counts as lost
    ended = False  # a file or a pipe is over
    conditioners: Sequence[Conditioner] = ()  # one for each place, while audio comes

    @abstractmethod
    def read(self) -> Sequence[Block]:
        """A block for each place, if audio has arrived. Raises EarmarkError only if trying again cannot help."""

    @abstractmethod
    def wait_s(self) -> float: ...

    def filenos(self) -> Sequence[int]:
        return ()

    def faults(self, place: int = 0) -> Sequence[str]:
        """What is wrong with the channels and levels, each with its remedy."""
        return self.conditioners[place].faults if self.conditioners else ()

    def notes(self, place: int = 0) -> Sequence[str]:
        return self.conditioners[place].notes if self.conditioners else ()

    def reopen(self) -> None:  # noqa: B027
        """Only zeros come: open the device afresh, losing as little as possible."""

    def close(self) -> None:  # noqa: B027
        """Let go of the input."""

    def blocks(self) -> Iterator[np.ndarray]:
        """For a command that only records: waits for each block, and raises EarmarkError at the first problem."""
        while not self.ended:
            select.select(self.filenos(), [], [], self.wait_s())
            if blocks := self.read():
                yield blocks[0].samples
            elif self.problem:
                raise EarmarkError(self.problem)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
