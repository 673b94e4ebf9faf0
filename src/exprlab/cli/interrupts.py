"""Make Ctrl-C and SIGTERM stop the process cleanly, wherever they strike."""

import _thread
import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

_REPEAT_SECONDS = 1.0


@contextmanager
def exiting_on_interrupt() -> Iterator[None]:
    """Let the block clean up after a signal, then exit with 128 plus its number, as shells do.

    Python drops an interrupt that strikes inside a finalizer or a callback from C, and some
    libraries turn it into another error. So it is remembered, and repeated until it gets through.
    """
    received = 0

    def interrupt(number: int, _frame: object) -> NoReturn:
        nonlocal received
        received = number
        sys.unraisablehook = lambda _: None
        # Unlike threading, this takes no lock that the interrupted code might hold.
        _thread.start_new_thread(_repeat, (number,))
        raise KeyboardInterrupt

    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) in (signal.default_int_handler, signal.SIG_DFL):
            signal.signal(number, interrupt)
    try:
        yield
    except BaseException as error:
        # The SAT solver catches the signal itself, so its interrupt comes without the flag.
        if not (received or isinstance(error, KeyboardInterrupt)):
            raise
        os.write(2, b"exprlab: interrupted\n")
        # A normal exit would wait for compiled kernels in other threads.
        os._exit(128 + (received or signal.SIGINT))


def _repeat(number: int) -> None:
    time.sleep(_REPEAT_SECONDS)
    _thread.interrupt_main(signal.Signals(number))
