"""Colours and icons, light and dark. Ask for a colour when painting: the theme can change."""

from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont, QFontDatabase, QIcon, QPalette
from PySide6.QtWidgets import QApplication

MARGIN = 8
THEMES = ("system", "light", "dark")
_Role = QPalette.ColorRole
_chosen = "system"

# Each pair is (light, dark).
_COLOURS = {
    "window": ("#f3f4f6", "#2f333c"),
    "base": ("#ffffff", "#17191e"),
    "stripe": ("#f8f9fb", "#1d2026"),
    "button": ("#f8f9fa", "#383d47"),
    "line": ("#d6dae0", "#444a55"),
    "text": ("#1d2129", "#e3e6eb"),
    "muted": ("#646c79", "#a0a9b7"),
    "disabled": ("#a4aab4", "#646b77"),
    "accent": ("#2a6bd8", "#6aa5ff"),
    "highlight": ("#2f6fdb", "#3569b8"),
    "selection": ("#dbe8fc", "#283c5c"),
    "good": ("#1d8348", "#55c888"),
    "warning": ("#a86400", "#f0b03f"),
    "warning_fill": ("#fff4dc", "#3b3120"),
    "error": ("#c92a30", "#ff7b7f"),
    "error_fill": ("#fdeaea", "#402427"),
}
_PALETTE = {
    _Role.Window: "window",
    _Role.Base: "base",
    _Role.AlternateBase: "stripe",
    _Role.Button: "button",
    _Role.Mid: "line",
    _Role.WindowText: "text",
    _Role.Text: "text",
    _Role.ButtonText: "text",
    _Role.ToolTipBase: "base",
    _Role.ToolTipText: "text",
    _Role.PlaceholderText: "muted",
    _Role.Highlight: "highlight",
    _Role.Accent: "highlight",
    _Role.Link: "accent",
}


def is_dark() -> bool:
    return QApplication.palette().color(_Role.Window).lightness() < 128


def colour(name: str) -> QColor:
    """One of the keys of `_COLOURS`, such as "muted", "accent", "error" or "error_fill"."""
    return QColor(_COLOURS[name][is_dark()])


def chosen() -> str:
    return _chosen


def apply_theme(name: str) -> None:
    global _chosen
    _chosen = name if name in THEMES else "system"
    hints, schemes = QApplication.styleHints(), Qt.ColorScheme
    hints.setColorScheme({"light": schemes.Light, "dark": schemes.Dark}.get(name, schemes.Unknown))
    if QApplication.style().name() != "fusion":
        return  # native styles follow the scheme; on Linux, Qt's own often cannot
    dark = name == "dark" or (_chosen == "system" and hints.colorScheme() == schemes.Dark)
    palette = QPalette(QColor(_COLOURS["button"][dark]), QColor(_COLOURS["window"][dark]))
    for role, entry in _PALETTE.items():
        palette.setColor(role, QColor(_COLOURS[entry][dark]))
    palette.setColor(_Role.HighlightedText, Qt.GlobalColor.white)
    for role in (_Role.WindowText, _Role.Text, _Role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, role, QColor(_COLOURS["disabled"][dark]))
    QApplication.setPalette(palette)


@cache
def _resources() -> Traversable:
    return files("viewer.resources")


@cache
def icon(name: str) -> QIcon:
    """An SVG of `resources`. Each is drawn in a tone that suits both themes."""
    return QIcon(str(_resources() / f"{name}.svg"))


def fixed_font() -> QFont:
    return QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
