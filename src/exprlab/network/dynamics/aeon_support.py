"""Whether biodivine-aeon is here. It is not built for every platform."""

from importlib.util import find_spec

ABSENT = (
    "biodivine-aeon, which is not installed (it is built only for macOS, and for Linux and "
    "Windows on x86-64)"
)


def has_aeon() -> bool:
    """Tell without importing it."""
    return find_spec("biodivine_aeon") is not None
