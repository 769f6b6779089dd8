"""Moving among the rows, and the browser's part of the menus of a right click."""

import random

from PySide6.QtWidgets import QMenu

from viewer.dataset.shard import Shard
from viewer.ui.shell.controller import Controller


class Browsing(Controller):
    def show_gallery(self, shown: bool) -> None:
        self.session.change(gallery=shown)
        self.shell.focus_rows()

    def toggle_objects(self) -> None:
        view = self.session.view
        self.session.change(gallery=True, objects=not (view.gallery and view.objects))

    def toggle_whole(self) -> None:
        self.session.choose_feature(self.session.feature, not self.session.whole)

    def step(self, by: int) -> None:
        self.session.move_to((self.session.position or 0) + by)

    def random_record(self) -> None:
        session = self.session
        if (count := len(session.rows)) > 1:
            step = random.randrange(1, count)  # never the record that is already shown
            session.go_to(session.rows.key(((session.position or 0) + step) % count))

    def fill_row_menu(self, menu: QMenu, key: int, name: str | None) -> None:
        menu.addAction(self.shell.action("copy"))
        if name is not None:
            self.fill_column_menu(menu, name)

    def fill_column_menu(self, menu: QMenu, name: str) -> None:
        session, columns, view = self.session, self.session.columns, self.session.view
        menu.addAction("Copy Feature Name", lambda: self.shell.copy_text(name, "the name"))
        menu.addSeparator()
        if name in columns.computed:
            menu.addAction("Use as Caption", lambda: session.change(gallery=True, caption=name))
            return
        if not view.gallery or name != (view.pictured or session.telling):
            menu.addAction("Show in Gallery", lambda: session.change(gallery=True, pictured=name))
        if view.gallery:
            menu.addAction("Use as Caption", lambda: session.change(caption=name))
            return
        shown, only = name in columns.names, dict.fromkeys(columns.every, False) | {name: True}
        toggle = "Hide Column" if shown else "Show Column"
        menu.addAction(toggle, lambda: columns.choose({name: not shown}))
        menu.addAction("Hide Other Columns", lambda: columns.choose(only))
        menu.addAction(self.shell.action("reset columns"))

    def fill_file_menu(self, menu: QMenu, shards: list[Shard]) -> None:
        paths = [entry.path for one in shards for entry in one.spec.entries]
        shown = "\n".join(shard.path for shard in shards)
        menu.addAction("Open Alone", lambda: self.shell.open_paths(paths))
        menu.addAction("Copy Path", lambda: self.shell.copy_text(shown, "the path"))
