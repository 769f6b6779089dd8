"""Saving a view under a name, returning to it, and copying it as a command."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QInputDialog, QMenu

from viewer.core.errors import UsageError
from viewer.core.formatting import printable
from viewer.tasks.command_line import command_line
from viewer.ui.session.view_state import Place, ViewState
from viewer.ui.shell.controller import Controller
from viewer.ui.views.command import command_words
from viewer.ui.views.store import ViewStore
from viewer.ui.widgets.labels import menu_text

_TOPIC = "views"


class SavedViews(Controller):
    def ask_for_name(self) -> None:
        dialog = QInputDialog(self.shell.widget)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setWindowTitle("Save View")
        dialog.setLabelText("A name for the filter, order, columns and record that are in view:")
        dialog.setOkButtonText("Save")
        dialog.setTextValue(self.session.view.condition[:60])
        dialog.textValueSelected.connect(self._save)
        dialog.open()

    def fill(self, menu: QMenu) -> None:
        named = self._named()
        titles = {name: menu_text(printable(name)) for name in sorted(named, key=str.casefold)}
        for name, title in titles.items():
            menu.addAction(title, partial(self.session.show_view, named[name]))
        if not named:
            menu.addAction("No view of this dataset is saved").setEnabled(False)
            return
        menu.addSeparator()
        deleting = menu.addMenu("&Delete")
        for name, title in titles.items():
            deleting.addAction(f"Delete “{title}”", partial(self._replace, name, None))

    def copy_command(self) -> None:
        session, view = self.session, self.session.view
        dataset, key = session.dataset, None if session.position is None else session.key
        if key is not None and (number := dataset.number_of(key)) is not None:
            view = replace(view, place=Place(number))
        line = command_line(command_words(dataset.paths, dataset.options, view))
        self.shell.copy_text(line, "the command that opens this view")

    def _named(self) -> dict[str, ViewState]:
        try:
            return ViewStore(self.session.dataset.paths).named()
        except UsageError as error:
            self.shell.notice(str(error), kind="warning", topic=_TOPIC)
            return {}

    def _save(self, name: str) -> None:
        if name.strip():
            self._replace(name.strip(), self.session.view)
        else:
            self.shell.say("The view was not saved: it needs a name")

    def _replace(self, name: str, view: ViewState | None) -> None:
        old = self._named().get(name)
        try:
            ViewStore(self.session.dataset.paths).set_named(name, view)
        except UsageError as error:
            self.shell.notice(str(error), kind="error", topic=_TOPIC)
            return
        if old is None:
            self.shell.say(f"Saved “{name}” under View › Saved Views")
        else:
            text = f"{'Deleted' if view is None else 'Replaced'} the view “{name}”."
            self.shell.notice(text, [("Undo", partial(self._replace, name, old))], topic=_TOPIC)
