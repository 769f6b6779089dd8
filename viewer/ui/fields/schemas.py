"""Lets the user give a protobuf schema, for the records or for one feature's bytes."""

import os
from collections.abc import Sequence
from functools import partial

from PySide6.QtWidgets import QMenu

from viewer.content.proto.choice import schemas_in, without_schema
from viewer.dataset.options import Options
from viewer.ui.shell.controller import Controller

_ENDINGS = (".proto", ".desc", ".protoset", ".binpb")


class SchemaChooser(Controller):
    def ask(self, feature: str | None = None, path: str = "") -> None:
        from viewer.ui.fields.schema_dialog import SchemaDialog

        targets = self._targets()
        if not targets:
            self.shell.notice("Nothing here can be a protobuf message: no feature holds bytes.")
            return
        given = schemas_in(self.session.dataset.options)
        likely = [feature, *given, *[""] * self._lacks_names(), self.session.feature, *targets]
        target = next(one for one in likely if one is not None and one in targets)
        dialog = SchemaDialog(self.shell.widget, self.session.dataset, targets, target, path)
        dialog.fitted.connect(self._use)
        dialog.removed.connect(self._remove)
        dialog.open()

    def fill_column_menu(self, menu: QMenu, name: str) -> None:
        if name and name in self._targets():
            menu.addAction("Read as Protobuf…", partial(self.ask, name))

    def take_drop(self, paths: Sequence[str]) -> bool:
        taken = len(paths) == 1 and paths[0].lower().endswith(_ENDINGS) and os.path.isfile(paths[0])
        if taken:
            self.ask(path=paths[0])
        return taken

    def _lacks_names(self) -> bool:
        names = self.session.schema.features
        return all(name == "payload" or name[:1].isdigit() for name in names)

    def _targets(self) -> list[str]:
        """The features that hold bytes, after "" for the records if they are payloads."""
        session = self.session
        known, given = session.schema.features, schemas_in(session.dataset.options)
        records = [""] * any(shard.table.payload for shard in session.dataset.shards)
        holding = [name for name in known if "bytes" in known[name].types]
        holding.sort(key=lambda name: not known[name].binary)
        return list(dict.fromkeys([*records, *given, *holding]))

    def _use(self, feature: str, options: Options) -> None:
        self.session.interpreter.choices.set_schema(feature, schemas_in(options)[feature])
        self._reopen(options)

    def _remove(self, feature: str) -> None:
        self.session.interpreter.choices.set_schema(feature, None)
        self._reopen(without_schema(self.session.dataset.options, feature))

    def _reopen(self, options: Options) -> None:
        self.shell.reopen(
            payload=options.payload,
            payload_settings=options.payload_settings,
            feature_settings=options.feature_settings,
        )
