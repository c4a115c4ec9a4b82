"""CUPTI serves one profiler in a process. Everything that profiles takes its turn here."""

import atexit
import contextlib
import os
import sys
import threading
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

_lock = threading.RLock()
_holder: "Turn | None" = None


class Turn:
    """Pairs a start with a stop. Its owner calls abandon() when it is dropped."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._abandon: Callable[[], object] | None = None

    @property
    def running(self) -> bool:
        return _holder is self

    def begin(self, start: Callable[[], T], abandon: Callable[[], object]) -> T:
        global _holder
        with _lock:
            if _holder is not None:
                which = "This" if _holder is self else "Another"
                raise RuntimeError(f"{which} {_holder._name} is already running: stop it first")
            _refuse_torch_profiler()
            try:
                result = start()
                _holder, self._abandon = self, abandon
            except KeyboardInterrupt:  # Python raises it only after the native start has returned.
                _holder = None
                with contextlib.suppress(RuntimeError):
                    abandon()
                raise
            return result

    def end(self, stop: Callable[[], T]) -> T:
        global _holder
        with _lock:
            if _holder is not self:
                raise RuntimeError(f"stop() was called on a {self._name} that is not running: call start() first")
            _holder = None
            return stop()

    def abandon(self) -> None:
        with _lock, contextlib.suppress(RuntimeError):
            if self.running and self._abandon:
                self.end(self._abandon)


def _refuse_torch_profiler() -> None:
    autograd = sys.modules.get("torch.autograd")
    if autograd is not None and getattr(autograd, "_profiler_enabled", bool)():
        raise RuntimeError("torch.profiler is active, and CUPTI serves one profiler at a time: stop it first")


@atexit.register
def _stop_at_exit() -> None:
    if _holder is not None:
        _holder.abandon()


def _forget_in_child() -> None:
    global _holder, _lock
    _holder, _lock = None, threading.RLock()


os.register_at_fork(after_in_child=_forget_in_child)
