"""Marks for the tests that Windows cannot run, each with its reason."""

import ctypes
import os

import pytest

WINDOWS = os.name == "nt"
WINE = WINDOWS and hasattr(ctypes.WinDLL("ntdll"), "wine_get_version")


def not_on_windows(reason):
    return pytest.mark.skipif(WINDOWS, reason=reason)


needs_links = not_on_windows("Windows lets only administrators make symbolic links")
needs_signals = not_on_windows("Windows has no such signals")
needs_change_time = not_on_windows("a file's stamp holds no change time on Windows")
