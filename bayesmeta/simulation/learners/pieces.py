"""Running a learner on any number of cases, a chunk at a time and wherever there are workers."""

from abc import ABC, abstractmethod
from functools import cached_property

from jax import Array

from bayesmeta.core.arrays import Integers
from bayesmeta.core.progress import track
from bayesmeta.samplers.chunks import chunks_of, join
from bayesmeta.samplers.spreading import Spreadable
from bayesmeta.simulation.learners.protocol import Case, Cases, Runs


class InPieces(ABC):
    """Gives a Trainer its `run`. The cases are always drawn here, and only pieces are sent away."""

    width: int

    @abstractmethod
    def piece(self, key: Array, rows: Integers, cases: Case, ends: int) -> Runs:
        """The outputs of `width` rows, checked, as NumPy arrays."""

    def run(
        self, key: Array, cases: Cases, rows: Integers | int, label: str, *, ends: int = 1
    ) -> Runs:
        chunks, count = chunks_of(rows, self.width)
        calls = ((key, chunk, cases(chunk), ends) for chunk in chunks)
        return join(list(track(self._pieces.map(calls, len(chunks)), label, len(chunks))), count)

    @cached_property
    def _pieces(self) -> Spreadable[Runs]:
        return Spreadable(self.piece)
