"""The part of the Tools menu that says how a dataset is read."""

from functools import partial

from PySide6.QtGui import QActionGroup
from PySide6.QtWidgets import QMenu

from viewer.core.plugins import registry
from viewer.core.plugins.contracts import title_of
from viewer.ui.shell.controller import Controller
from viewer.ui.widgets.labels import menu_text


class ReadingChoices(Controller):
    def fill_payloads(self, menu: QMenu) -> None:
        group = QActionGroup(self)
        named = [(plugin.name, title_of(plugin)) for plugin in registry.payloads()]
        for name, title in [(None, "Detected"), *sorted(named, key=lambda one: one[1].casefold())]:
            choose = partial(self._read_as, name)
            action = group.addAction(menu.addAction(menu_text(title), choose))
            action.setCheckable(True)
            action.setChecked(self.session.dataset.options.payload == name)

    def _read_as(self, payload: str | None) -> None:
        choices = self.session.interpreter.choices
        if "" in choices.now.schemas:
            choices.set_schema("", None)
        self.shell.reopen(payload=payload, payload_settings=())

    def toggle_checksums(self) -> None:
        self.shell.reopen(verify=not self.session.dataset.options.verify)

    def toggle_stacking(self) -> None:
        self.shell.reopen(stack=not self.session.dataset.options.stack, per_file=False)

    def toggle_per_file(self) -> None:
        chosen = self.shell.action("per file").isChecked()
        detected = not self.session.dataset.options.per_file
        self.shell.reopen(per_file=chosen, stack=detected and not chosen)
