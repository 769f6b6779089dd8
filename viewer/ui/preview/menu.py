"""The Preview menu, and the part of it that the button beside the tabs offers."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu

from viewer.content.model import MESSAGE, NOTHING
from viewer.ui.panes.base import BuiltInView
from viewer.ui.preview.stage import Stage
from viewer.ui.session.view_state import PaneState
from viewer.ui.widgets.keys import shortcuts

if TYPE_CHECKING:
    from viewer.ui.preview.value_actions import ValueActions

_COMMANDS = (
    ("fit", "&Fit", "F"),
    ("actual size", "&Actual Size", "Ctrl+0"),
    ("zoom in", "Zoom &In", "Ctrl++; Ctrl+="),
    ("zoom out", "Zoom &Out", "Ctrl+-"),
    ("levels", "Le&vels", "Shift+L"),
    ("composite", "RGB Composite", ""),
    ("log", "Lo&g Scale", "Shift+G"),
    ("boxes", "Toggle &Boxes", "B"),
    ("names", "Toggle Class Nam&es", "Shift+B"),
    ("mask", "Toggle &Mask", "M"),
    ("keypoints", "Toggle &Keypoints", "Shift+M"),
)
_FORMS = (("bytes", "Stored &Bytes"), ("png", "&PNG"), ("npy", "&NPY"), ("csv", "&CSV"))


class PreviewMenu(QObject):
    """`actions` go by short names, such as "view as", "fit" and "save png"."""

    def __init__(self, preview: Stage) -> None:
        super().__init__(preview)
        self._preview, window = preview, preview.shell
        self._values: ValueActions | None = None
        self.actions: dict[str, QAction] = {}
        menu = self._menu = window.menu("Preview")
        self._add("next pane", "&Next Pane", lambda: self._turn(1), "]")
        self._add("previous pane", "&Previous Pane", lambda: self._turn(-1), "[")
        self._add("overview", "&Overview", self._toggle_overview, "O")
        self._add("pin", "P&in to Overview", self._toggle_pin, "Shift+I")
        self.actions["pin"].setCheckable(True)
        menu.addSeparator()
        self._add("play", "Play or Pa&use", self._play, "Shift+Space")
        self._add("next frame", "Next Step o&r Slice", lambda: preview.player.step(1), ".")
        self._add("previous frame", "Previous Step or Slice", lambda: preview.player.step(-1), ",")
        menu.addSeparator()
        for name, text, keys in _COMMANDS:
            self._add(name, text, partial(self._command, name), keys)
        menu.addSeparator()
        shared_from = len(menu.actions())
        self._add("reset", "Reset Overview", self._reset)
        self._add_choices()
        menu.addSeparator()
        self._add_outputs()
        more = QMenu(preview)
        more.addActions(menu.actions()[shared_from:])
        preview.header.more.setMenu(more)
        preview.header.view_as.clicked.connect(self.actions["view as"].trigger)
        preview.header.pin.clicked.connect(self.actions["pin"].trigger)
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
        action.setShortcuts(shortcuts(keys))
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
        self._add("save overlays", "Save Picture with Overlays…", partial(self._save, "overlays"))
        for form, text in _FORMS:
            self._add(f"copy {form}", text, partial(self._copy, form), menu=copy_as)
            self._add(f"save {form}", f"{text}…", partial(self._save, form), menu=save_as)

    def _copy(self, form: str) -> None:
        self.values.copy(form)

    def _save(self, form: str) -> None:
        self.values.ask_to_save(form)

    def _toggle_overview(self) -> None:
        if session := self._preview.session:
            session.change(overview=not self._preview.in_overview, whole=False)

    def _toggle_pin(self) -> None:
        if (session := self._preview.session) and session.feature is not None:
            self.pin(session.feature, not self.is_pinned(session.feature))

    def is_pinned(self, feature: str | None) -> bool:
        return any(one.feature == feature for one in self._preview.page)

    def pin(self, feature: str, pinned: bool = True) -> None:
        """A first pin joins the feature that the dataset opened with, and shows them together."""
        preview = self._preview
        if (session := preview.session) is None:
            return
        page = preview.page or ((PaneState(session.telling, ""),) if session.telling else ())
        others = tuple(one for one in page if one.feature != feature)
        if not pinned:
            session.change(panes=others)
            return
        answer = preview.answer
        pane = answer.winner if answer and answer.subject.feature == feature else None
        usual = pane is None or answer is None or answer.bids[pane] == max(answer.bids.values())
        added = PaneState(feature, pane.name if pane and not usual else "")
        session.change(panes=(*others, added), overview=True, whole=False)

    def fill_column_menu(self, menu: QMenu, feature: str) -> None:
        if (session := self._preview.session) and feature in session.schema.features:
            pinned = self.is_pinned(feature)
            text = "Unpin from Overview" if pinned else "Pin to Overview"
            menu.addAction(text, lambda: self.pin(feature, not pinned))

    def _reset(self) -> None:
        if session := self._preview.session:
            session.change(panes=())

    def _turn(self, by: int) -> None:
        tabs = self._preview.header.tabs
        if tabs.count():
            tabs.setCurrentIndex((tabs.currentIndex() + by) % tabs.count())

    def _play(self) -> None:
        """Sound has a clock of its own, and a video that plays beside it is paused first."""
        view, player = self._preview.view, self._preview.player
        own = view.commands.get("play") if isinstance(view, BuiltInView) else None
        (own if own and player.axis is None else player.toggle)()

    def _command(self, name: str) -> None:
        view = self._preview.view
        if isinstance(view, BuiltInView) and name in view.commands:
            view.commands[name]()

    def _enable(self) -> None:
        preview, answer = self._preview, self._preview.answer
        commands = preview.view.commands if isinstance(preview.view, BuiltInView) else {}
        enabled = dict.fromkeys(self.actions, answer is not None)
        enabled |= {name: name in commands for name, _, _ in _COMMANDS}
        enabled["overview"] &= bool(preview.page)
        enabled["reset"] = bool(preview.session and preview.session.view.panes)
        for button in (self.actions["pin"], preview.header.pin):
            button.setChecked(self.is_pinned(preview.session.feature if preview.session else None))
        sliding = preview.player.able
        enabled |= dict.fromkeys(("play", "next frame", "previous frame"), sliding)
        enabled["play"] |= "play" in commands
        if answer:
            content = answer.subject.focus.content
            there = answer.subject.value is not None
            table = there and content.kind not in (MESSAGE, NOTHING)
            picture = any(pane.name == "image" for pane in answer.bids)
            for verb in ("copy", "save"):
                enabled |= {verb: there, f"{verb} bytes": there, f"{verb} png": picture}
                enabled |= {f"{verb} npy": table, f"{verb} csv": table}
            enabled["save overlays"] = picture
            enabled["view as"] = there and (content.kind != NOTHING or bool(content.fault))
        for name, action in self.actions.items():
            action.setEnabled(enabled[name])
        preview.header.view_as.setEnabled(enabled["view as"])
