"""The part of the Tools menu that says how a dataset is read and scanned."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtGui import QActionGroup

from viewer.core import registry
from viewer.core.contracts import title_of
from viewer.ui.session.session import Session
from viewer.ui.widgets.labels import menu_text

if TYPE_CHECKING:
    from viewer.ui.app.menus import Menus
    from viewer.ui.app.window import Window

_ASKED_SHARDS = 16


class ReadingMenu(QObject):
    def __init__(self, window: "Window", menus: "Menus") -> None:
        super().__init__(window)
        self._window, tools = window, menus.by_name["Tools"]
        self.payloads = tools.addMenu("&Read Records As")
        self.payloads.setEnabled(False)
        self.payloads.aboutToShow.connect(self._fill_payloads)
        self.unverified = menus.add("Tools", "&Ignore Checksums", self._toggle_checksums)
        self.stacked = menus.add("Tools", "Stac&k Rows of Array Files", self._toggle_stacking)
        self.per_file = menus.add("Tools", "&One Record per Array File", self._toggle_per_file)
        for switch in (self.unverified, self.stacked, self.per_file):
            switch.setCheckable(True)
        tools.addSeparator()
        self.resume = menus.add("Tools", "&Scan the Rest", self._resume)
        menus.add("Tools", "Check &Again", window.opener.check_again, "Shift+F5")
        menus.add("Tools", "&Cancel", self._cancel, "Esc", needs_data=False)
        tools.addSeparator()

    def attach(self, session: Session) -> None:
        session.progressed.connect(self._show_state)
        self._show_state()

    def _show_state(self) -> None:
        if session := self._window.session:
            options, shards = session.dataset.options, session.dataset.shards
            self.payloads.setEnabled(any(shard.table.payload for shard in shards))
            self.unverified.setChecked(not options.verify)
            self.stacked.setChecked(options.stack)
            stackable = any(shard.spec.whole or shard.spec.names for shard in shards)
            self.stacked.setEnabled(options.stack or stackable)
            arrays = [shard for shard in shards[:_ASKED_SHARDS] if shard.table.parts]
            whole = bool(arrays) and all(shard.spec.whole for shard in arrays)
            self.per_file.setChecked(whole)
            self.per_file.setEnabled(bool(arrays))
            self.resume.setEnabled(not (session.scan.running or session.dataset.done))

    def _fill_payloads(self) -> None:
        session = self._window.session
        self.payloads.clear()
        group = QActionGroup(self.payloads)
        named = [(plugin.name, title_of(plugin)) for plugin in registry.payloads()]
        for name, title in [(None, "Detected"), *sorted(named, key=lambda one: one[1].casefold())]:
            choose = partial(self._window.reopen, payload=name)
            action = group.addAction(self.payloads.addAction(menu_text(title), choose))
            action.setCheckable(True)
            action.setChecked(session is not None and session.dataset.options.payload == name)

    def _toggle_checksums(self) -> None:
        self._window.reopen(verify=not self.unverified.isChecked())

    def _toggle_stacking(self) -> None:
        self._window.reopen(stack=self.stacked.isChecked(), per_file=False)

    def _toggle_per_file(self) -> None:
        chosen, session = self.per_file.isChecked(), self._window.session
        detected = session is not None and not session.dataset.options.per_file
        self._window.reopen(per_file=chosen, stack=detected and not chosen)

    def _resume(self) -> None:
        if self._window.session:
            self._window.session.scan.start()

    def _cancel(self) -> None:
        """The newest work if there is any, else the newest notice."""
        if tasks := self._window.activity.tasks:
            tasks[-1].cancel()
        else:
            self._window.notices.remove_newest()
            self._window.focus_rows()
