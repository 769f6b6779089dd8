"""Adds SQL expressions to the table as columns, and removes them."""

from functools import partial

from PySide6.QtWidgets import QMenu

from viewer.ui.shell.controller import Controller


class AddedColumns(Controller):
    def ask(self, replacing: str | None = None) -> None:
        from viewer.ui.columns.dialog import ColumnDialog

        dialog = ColumnDialog(self.shell.widget, self.session, replacing)
        dialog.chosen.connect(partial(self._add, replacing))
        self.destroyed.connect(dialog.close)
        dialog.open()

    def fill_column_menu(self, menu: QMenu, name: str) -> None:
        menu.addAction(self.shell.action("add column"))
        if name in self.session.view.columns.added:
            menu.addAction("Edit Column…", partial(self.ask, name))
            menu.addAction("Remove Column", partial(self.session.columns.remove, name))

    def _add(self, replacing: str | None, sql: str) -> None:
        columns = self.session.columns
        if replacing not in (None, sql):
            columns.remove(replacing or "")
        self.session.choose_feature(columns.add(sql))
        self.shell.focus_rows()
