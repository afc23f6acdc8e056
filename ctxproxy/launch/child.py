"""Running the agent. The terminal, the signals and the exit status are its own."""

import os
import signal
from collections.abc import Mapping, Sequence
from contextlib import chdir, nullcontext, suppress

from ctxproxy.errors import CtxproxyError
from ctxproxy.proxy import descriptors

_FROM_KEYBOARD = {signal.SIGINT, signal.SIGQUIT, signal.SIGTSTP}
_PASSED_ON = {*_FROM_KEYBOARD, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2}
_AWAITED = {*_PASSED_ON, signal.SIGCHLD}
_IGNORED_BY_PYTHON = (signal.SIGPIPE, signal.SIGXFSZ)


class CannotStart(CtxproxyError):
    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


def hold_signals() -> None:
    """Call it before any thread starts, so that signals wait for `run_child`."""
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_BLOCK, _AWAITED)


def release_signals() -> None:
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _AWAITED)


def discard_signals() -> None:
    """Drops pending signals. They were meant for the child, and must not change our exit status."""
    while pending := signal.sigpending() & _AWAITED:
        signal.sigwait(pending)


def take_interrupt() -> bool:
    """Whether Ctrl-C was pressed. It is then not passed on."""
    return signal.SIGINT in signal.sigpending() and signal.sigwait({signal.SIGINT}) == signal.SIGINT


def run_child(argv: Sequence[str], environ: Mapping[str, str], cwd: str | None = None) -> int:
    """Its exit status, or 128 plus the number of the signal that ended it."""
    if not argv[0]:
        raise CannotStart("The command is empty. Name one, as in `ctxproxy run -- claude`.", 127)
    if "/" in argv[0] and os.path.isdir(argv[0]):
        raise CannotStart(f"{argv[0]} is a folder. Name a command, as in `ctxproxy run -- claude`.", 126)
    try:
        child = _spawn(argv, environ, cwd)
    except FileNotFoundError:
        raise CannotStart(f"There is no command {argv[0]!r}. Check its name and your PATH.", 127) from None
    except OSError as error:
        raise CannotStart(
            f"Cannot run {argv[0]}: {error.strerror}. Check that it is an executable file.", 126
        ) from None
    while True:
        pid, status = os.waitpid(child, os.WNOHANG | os.WUNTRACED)
        if pid and os.WIFSTOPPED(status):
            _stop_with(child, os.WSTOPSIG(status))
        elif pid:
            code = os.waitstatus_to_exitcode(status)
            return code if code >= 0 else 128 - code
        elif (number := _next_signal()) is not None:
            with suppress(ProcessLookupError):
                os.kill(child, number)


def _spawn(argv: Sequence[str], environ: Mapping[str, str], cwd: str | None) -> int:
    """With posix_spawn, since Python code after a fork can deadlock on a lock that another thread held."""
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, ()) - _AWAITED
    named = {name: value for name, value in environ.items() if name}
    with chdir(cwd) if cwd else nullcontext(), descriptors.inherited_limit():
        return os.posix_spawnp(argv[0], list(argv), named, setsigmask=mask, setsigdef=_IGNORED_BY_PYTHON)


def _next_signal() -> int | None:
    """Waits for a signal. None if the terminal sent it to the child too: a second Ctrl-C makes agents quit."""
    if hasattr(signal, "sigwaitinfo"):
        info = signal.sigwaitinfo(_AWAITED)
        # The code is positive for a signal from the kernel.
        number, reached_child = info.si_signo, info.si_code > 0 and info.si_signo in _FROM_KEYBOARD
    else:
        # macOS does not tell who sent it.
        number = signal.sigwait(_AWAITED)
        reached_child = number in _FROM_KEYBOARD and _in_foreground()
    return None if reached_child or number == signal.SIGCHLD else number


def _stop_with(child: int, cause: int) -> None:
    """The shell takes the terminal back only once we have stopped too."""
    if cause == signal.SIGTSTP or _in_foreground():
        # Raised while held, it merges with one from the keyboard that is still pending.
        os.kill(os.getpid(), signal.SIGTSTP)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGTSTP})
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTSTP})
        os.kill(child, signal.SIGCONT)


def _in_foreground() -> bool:
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
