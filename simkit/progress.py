"""Notes and a progress bar, on standard error."""

import sys
from threading import Lock
from time import monotonic
from typing import Any

PATIENCE = 1.0  # seconds before a bar appears


class Progress:
    def __init__(self, shown: bool = False) -> None:
        self.shown = shown
        self._lock = Lock()
        self._bar: Any = None
        self.begin(0)

    def note(self, text: str) -> None:
        if self.shown:
            print(text, file=sys.stderr, flush=True)

    def begin(self, total: int, unit: str = "encounters") -> None:
        self.end()
        self._total, self._done, self._unit = total, 0, unit
        self._began: float | None = None

    def advance(self, amount: int) -> None:
        with self._lock:
            self._done += amount
            self._began = self._began or monotonic()
            if self._bar is not None:
                self._bar.update(amount)
            elif self.shown and monotonic() - self._began > PATIENCE:
                from tqdm import tqdm  # short runs are spared the import

                self._bar = tqdm(
                    total=self._total,
                    initial=self._done,
                    unit=f" {self._unit}",
                    unit_scale=True,
                    leave=False,
                    mininterval=0.1 if sys.stderr.isatty() else 10,
                )

    def end(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None
