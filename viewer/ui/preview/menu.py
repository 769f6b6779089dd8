"""The Preview menu, and the part of it that the button beside the tabs offers."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu

from viewer.content.model import MESSAGE, NOTHING
from viewer.ui.panes.base import BuiltInView

if TYPE_CHECKING:
    from viewer.ui.preview.preview import Preview
    from viewer.ui.preview.value_actions import ValueActions

_COMMANDS = (
    ("fit", "&Fit", "F"),
    ("actual size", "&Actual Size", "Ctrl+0"),
    ("zoom in", "Zoom &In", "Ctrl++; Ctrl+="),
    ("zoom out", "Zoom &Out", "Ctrl+-"),
    ("levels", "Le&vels", "Shift+L"),
    ("log", "Lo&g Scale", "Shift+G"),
    ("boxes", "Toggle &Boxes", "B"),
    ("names", "Toggle Class Nam&es", "Shift+B"),
    ("mask", "Toggle &Mask", "M"),
    ("keypoints", "Toggle &Keypoints", "Shift+M"),
)
_FORMS = (("bytes", "Stored &Bytes"), ("png", "&PNG"), ("npy", "&NPY"), ("csv", "&CSV"))


class PreviewMenu(QObject):
    """`actions` go by short names, such as "view as", "fit" and "save png"."""

    def __init__(self, preview: "Preview") -> None:
        super().__init__(preview)
        self._preview, window = preview, preview.main
        self._values: ValueActions | None = None
        self.actions: dict[str, QAction] = {}
        menu = self._menu = window.menu("Preview")
        self._add("next pane", "&Next Pane", lambda: self._turn(1), "]")
        self._add("previous pane", "&Previous Pane", lambda: self._turn(-1), "[")
        menu.addSeparator()
        self._add("play", "Play or Pa&use", preview.player.toggle, "Shift+Space")
        self._add("next frame", "Next F&rame or Slice", lambda: preview.player.step(1), ".")
        self._add("previous frame", "Previous Frame or Slice", lambda: preview.player.step(-1), ",")
        menu.addSeparator()
        for name, text, keys in _COMMANDS:
            self._add(name, text, partial(self._command, name), keys)
        menu.addSeparator()
        shared_from = len(menu.actions())
        self._add_choices()
        menu.addSeparator()
        self._add_outputs()
        more = QMenu(preview)
        more.addActions(menu.actions()[shared_from:])
        preview.header.more.setMenu(more)
        preview.header.view_as.clicked.connect(self.actions["view as"].trigger)
        preview.shown.connect(self._enable)

    @property
    def values(self) -> "ValueActions":
        if self._values is None:
            from viewer.ui.preview.value_actions import ValueActions

            self._values = ValueActions(self._preview)
        return self._values

    def _add(
        self,
        name: str,
        text: str,
        slot: Callable[[], object],
        keys: str = "",
        menu: QMenu | None = None,
    ) -> None:
        action = self.actions[name] = (menu or self._menu).addAction(text)
        action.setShortcuts(QKeySequence.listFromString(keys) if keys else [])
        action.triggered.connect(lambda: slot())

    def _add_choices(self) -> None:
        self._add("view as", "Vie&w As…", lambda: self.values.view_as(), "V")
        self._add("overlays", "Choose Overla&ys…", lambda: self.values.choose_overlays(), "Shift+O")
        self._add("labels", "Class Names from Fi&le…", lambda: self.values.ask_for_labels())
        self._add("forget", "Forget Choices for This &Data", lambda: self.values.forget())

    def _add_outputs(self) -> None:
        self._add("copy", "&Copy Value", lambda: self.values.copy(None), "Ctrl+Shift+C")
        copy_as = self._menu.addMenu("Copy Value As")
        self._add("save", "&Save Value…", lambda: self.values.ask_to_save(None), "Ctrl+S")
        save_as = self._menu.addMenu("Save Value As")
        for form, text in _FORMS:
            self._add(f"copy {form}", text, partial(self._copy, form), menu=copy_as)
            self._add(f"save {form}", f"{text}…", partial(self._save, form), menu=save_as)

    def _copy(self, form: str) -> None:
        self.values.copy(form)

    def _save(self, form: str) -> None:
        self.values.ask_to_save(form)

    def _turn(self, by: int) -> None:
        tabs = self._preview.header.tabs
        if tabs.count():
            tabs.setCurrentIndex((tabs.currentIndex() + by) % tabs.count())

    def _command(self, name: str) -> None:
        view = self._preview.view
        if isinstance(view, BuiltInView) and name in view.commands:
            view.commands[name]()

    def _enable(self) -> None:
        preview, answer = self._preview, self._preview.answer
        commands = preview.view.commands if isinstance(preview.view, BuiltInView) else {}
        enabled = dict.fromkeys(self.actions, answer is not None)
        enabled |= {name: name in commands for name, _, _ in _COMMANDS}
        sliding = bool(preview.player.counts())
        enabled |= dict.fromkeys(("play", "next frame", "previous frame"), sliding)
        if answer:
            content = answer.subject.focus.content
            there = answer.subject.value is not None
            table = there and content.kind not in (MESSAGE, NOTHING)
            picture = any(pane.name == "image" for pane in answer.bids)
            for verb in ("copy", "save"):
                enabled |= {verb: there, f"{verb} bytes": there, f"{verb} png": picture}
                enabled |= {f"{verb} npy": table, f"{verb} csv": table}
            enabled["view as"] = there and (content.kind != NOTHING or bool(content.fault))
        for name, action in self.actions.items():
            action.setEnabled(enabled[name])
        preview.header.view_as.setEnabled(enabled["view as"])
