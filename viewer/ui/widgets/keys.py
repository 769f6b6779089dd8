"""Shortcuts as each system has them. They are written as on Linux and Windows."""

import sys

from PySide6.QtGui import QKeySequence

ON_MAC = sys.platform == "darwin"

# Qt itself reads Ctrl as Command on a Mac. These keys are taken there, missing from a laptop, or
# not the custom.
_MAC_KEYS = {
    "Alt+Left": "Ctrl+[",
    "Alt+Right": "Ctrl+]",
    "Ctrl+[": "Ctrl+Alt+[",
    "Ctrl+]": "Ctrl+Alt+]",
    "Ctrl+Home": "Ctrl+Up",
    "Ctrl+End": "Ctrl+Down",
    "F5": "Ctrl+R",
    "Shift+F5": "Ctrl+Shift+R",
    "Ctrl+R": "Ctrl+Alt+R",
    "Ctrl+M": "Ctrl+Shift+V",
    "F1": "Ctrl+/",
    "Del": "Backspace; Del",
    "Esc": "Esc; Ctrl+.",
}


def shortcuts(keys: str) -> list[QKeySequence]:
    """Several are parted by "; "."""
    if ON_MAC:
        keys = "; ".join(_MAC_KEYS.get(one, one) for one in keys.split("; "))
    return QKeySequence.listFromString(keys) if keys else []


def key_text(keys: str) -> str:
    """For a label or a tooltip, in the system's own signs."""
    return shortcuts(keys)[0].toString(QKeySequence.SequenceFormat.NativeText)
