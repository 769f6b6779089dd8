"""Shows a file's attributes, and offers View As for a file without a header."""

from viewer.core.plugins.headerless import RawLayout
from viewer.ui.session.session import Session
from viewer.ui.shell.controller import Controller
from viewer.ui.shell.protocol import Shell

_CHOSEN = "raw layout"


class FileNotes(Controller):
    def __init__(self, session: Session, shell: Shell) -> None:
        super().__init__(session, shell)
        self._offered = self._listed = False
        for signal in (session.progressed, session.focus_changed):
            signal.connect(self._look)
        self._look()

    def _look(self) -> None:
        session = self.session
        if not self._offered and session.dataset.shards[0].takes_layout:
            self._offered = True
            self._offer()
        if not self._listed and session.shard and session.shard.table.attributes:
            from viewer.ui.arrays.attributes import AttributeTree

            self._listed = True
            self.shell.add_panel(AttributeTree(session), "side")

    def _offer(self) -> None:
        """A remembered layout is named, since the file may have been written anew."""
        layout = self.session.dataset.options.raw
        if layout is None:
            text = "This file has no header. If it is an array, choose its type to see it."
        elif (
            layout == self.session.interpreter.choices.now.raw and _CHOSEN not in self.session.kept
        ):
            skipped = f" from byte {layout.offset:,}" if layout.offset else ""
            text = (
                f"This file is read as {layout.dtype}[{layout.shape}]{skipped}, as you last chose."
            )
        else:
            return
        self.shell.notice(text, [("View As…", self.ask_for_layout)], topic="raw")

    def ask_for_layout(self) -> None:
        from viewer.ui.arrays.raw_dialog import RawDialog

        if (shard := self.session.dataset.shards[0]).takes_layout:
            dialog = RawDialog(self.shell.widget, shard)
            self.destroyed.connect(dialog.close)
            dialog.chosen.connect(self._read_as)
            dialog.open()

    def _read_as(self, layout: RawLayout) -> None:
        self.session.interpreter.choices.set_raw(layout)
        self.session.kept[_CHOSEN] = True
        self.shell.dismiss("raw")
        self.shell.reopen(raw=layout)
