from typing import final

from ..columns.batch import Batch
from ..columns.buffers import Keys

@final
class Cues:
    callbacks: Keys
    def of(self, batch: Batch) -> dict[int, bytes]: ...
