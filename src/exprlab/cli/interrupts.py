"""Make Ctrl-C stop the process, wherever it strikes."""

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
    """Let the block clean up after Ctrl-C, then exit with status 130 and no traceback.

    Python drops an interrupt that strikes inside a finalizer or a callback from C, and some
    libraries turn it into another error. So it is remembered, and repeated until it gets through.
    """
    interrupted = False

    def interrupt(*_: object) -> NoReturn:
        nonlocal interrupted
        interrupted = True
        sys.unraisablehook = lambda _: None
        # Unlike threading, this takes no lock that the interrupted code might hold.
        _thread.start_new_thread(_repeat, ())
        raise KeyboardInterrupt

    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    except BaseException as error:
        # The SAT solver catches the signal itself, so its interrupt comes without the flag.
        if not (interrupted or isinstance(error, KeyboardInterrupt)):
            raise
        os.write(2, b"exprlab: interrupted\n")
        # A normal exit would wait for compiled kernels in other threads.
        os._exit(130)


def _repeat() -> None:
    time.sleep(_REPEAT_SECONDS)
    _thread.interrupt_main()
