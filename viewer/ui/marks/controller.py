"""The marks of the open dataset: the Curate menu's actions on them, and what shows them."""

import os
import re
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QDialog, QFileDialog, QMenu

from viewer.core.errors import explain
from viewer.core.formatting import counted
from viewer.core.values import Integers
from viewer.dataset.rows import ListedRows, Rows
from viewer.storage.paths import folder_of
from viewer.table.marks.mark import KEEP, KEPT, REJECT, REJECTED, Change, RecordMark
from viewer.table.marks.marked import Marked
from viewer.table.marks.store import MarkStep, copy_marks, find_moved, forget_lost, mark_records
from viewer.ui.jobs.pending import Delay
from viewer.ui.jobs.runner import Job
from viewer.ui.marks.dialogs import TAG_KEYS, NoteDialog, TagDialog, TagKeysDialog
from viewer.ui.marks.saving import Ended, MarkSaver
from viewer.ui.marks.showing import MarksBar, put_badges
from viewer.ui.session.session import Session
from viewer.ui.shell.controller import Controller
from viewer.ui.shell.protocol import Shell
from viewer.ui.widgets.dialogs import ask_for_file, beside
from viewer.ui.widgets.labels import menu_text

if TYPE_CHECKING:
    from viewer.ui.marks.edit_dialog import Editable

_TOPIC, _KEYS, _FILES = "marks", "tag_keys", "marks_files"
_ELSEWHERE = "marks_elsewhere"  # shards that have left, about which not to ask
_MANY = 1000  # records whose marking may take a while
_REFILTER_MS = 400
_COLUMNS = re.compile(r"\b_(tags|note|edited)\b", re.IGNORECASE)


class Marking(Controller):
    def __init__(self, session: Session, shell: Shell) -> None:
        super().__init__(session, shell)
        self.saver = MarkSaver(session)
        self.bar: MarksBar | None = None
        self._lost: list[str] = []
        self._looked = False
        self._refilter = Delay(self, lambda: session.finder.follow(again=True), _REFILTER_MS)
        self.saver.changed.connect(self._show)
        self.saver.unreadable.connect(self._tell_failure)
        self._digits = [QAction(self) for _ in range(TAG_KEYS)]
        for place, action in enumerate(self._digits):
            action.setShortcut(QKeySequence(str(place + 1)))
            action.triggered.connect(lambda _=False, place=place: self._press_digit(place))
        shell.widget.addActions(self._digits)
        self._recall_file()

    @property
    def marked(self) -> Marked:
        return self.saver.marked

    def reject(self, keys: Integers) -> None:
        self.mark(keys, REJECT)

    def mark(self, keys: Integers, change: Change) -> None:
        """For another view's records. A notice says what was done, and offers Undo."""
        verb = {REJECT: "Rejected", KEEP: "Kept"}.get(change, "Marked")
        self._save(ListedRows(keys), change, partial(self._tell, verb, len(keys), True))

    def judge(self, keep: bool) -> None:
        """Keep or reject the selection, and move on."""
        session = self.session
        if self._change_selection(KEEP if keep else REJECT, "Kept" if keep else "Rejected"):
            session.move_on()

    def clear(self) -> None:
        self._change_selection(Change(clear=True), "Cleared the marks of")

    def retrace(self, forwards: bool) -> None:
        def ended(outcome: MarkStep | Exception | None) -> None:
            if outcome is None:
                self.shell.say(f"There is nothing to {'redo' if forwards else 'undo'}")
                return
            count = len(outcome.keys) if isinstance(outcome, MarkStep) else 0
            self._tell(f"{'Redid' if forwards else 'Undid'} the change to", count, False, outcome)
            key = int(outcome.keys[0]) if isinstance(outcome, MarkStep) and count == 1 else None
            if key is not None and (position := self.session.rows.position(key)) is not None:
                self.session.move_to(position)

        self.saver.retrace(forwards, ended)

    def ask_for_tag(self, place: int | None = None) -> None:
        """A new tag goes on the number key at `place`, or else on the first that is free."""
        if not (rows := self._selection()):
            return
        keys = self._tag_keys()
        known = sorted({*self.marked.tags, *keys} - {"", REJECTED, KEPT})
        dialog = TagDialog(self.shell.widget, self._subject(rows), known)

        def accepted() -> None:
            tag, free = dialog.tag, place if place is not None or all(keys) else keys.index("")
            if not dialog.removing and free is not None and (place is not None or tag not in keys):
                self.shell.settings.set(_KEYS, [*keys[:free], tag, *keys[free + 1 :]])
            self._tag(rows, tag, not dialog.removing)

        self._open(dialog, accepted)

    def ask_for_note(self) -> None:
        if rows := self._selection():
            dialog = NoteDialog(self.shell.widget, self._subject(rows), self._current().note)

            def accepted() -> None:
                note = "" if dialog.removing else dialog.field.text().strip()
                self._change(rows, Change(note=note), "Noted" if note else "Removed the note of")

            self._open(dialog, accepted)

    def ask_for_tag_keys(self) -> None:
        dialog = TagKeysDialog(self.shell.widget, self._tag_keys())
        self._open(
            dialog,
            lambda: self.shell.settings.set(_KEYS, [f.text().strip() for f in dialog.fields]),
        )

    def ask_for_edit(self, feature: str | None = None) -> None:
        from viewer.ui.marks.edit_dialog import editable_features

        session = self.session
        if rows := self._selection():
            key, names = session.key or 0, list(session.columns.every)
            show = partial(self._edit, rows, self._current(), feature or session.feature)
            self.runner.start(
                Job(None, lambda _: editable_features(session.dataset.record(key), names), show)
            )

    def ask_for_file(self) -> None:
        dataset = self.session.dataset

        def use(path: str) -> None:
            """A new file starts with the marks made so far."""

            def work(_: object) -> None:
                if not os.path.exists(path):
                    copy_marks(dataset, path)

            self.runner.start(Job("Copying marks", work, lambda _: self.shell.reopen(marks=path)))

        name = dataset.options.marks or beside(dataset.shards[0].path, "marks.jsonl")
        dialog = ask_for_file(
            self.shell.widget, "Keep Marks in a New or an Existing File", name, use
        )
        dialog.setOption(QFileDialog.Option.DontConfirmOverwrite)

    def fill_tags(self, menu: QMenu) -> None:
        for action, tag in zip(self._digits, self._tag_keys(), strict=True):
            if tag:
                action.setText(menu_text(tag))
                menu.addAction(action)
        menu.addSeparator()
        menu.addAction("&Name the Keys…", self.ask_for_tag_keys)

    def fill_row_menu(self, menu: QMenu, key: int, name: str | None) -> None:
        menu.addActions([self.shell.action(one) for one in ("reject", "accept", "tag", "note")])
        menu.addAction("Edit Value…", lambda: self.ask_for_edit(name))

    def _edit(
        self, rows: Rows, mark: RecordMark, feature: str | None, stored: "dict[str, Editable]"
    ) -> None:
        from viewer.ui.marks.edit_dialog import EditDialog

        if not stored:
            self.shell.notice("This record has no number or short text to edit.", topic=_TOPIC)
            return
        session = self.session
        classes = session.finder.vocabulary.classes
        dialog = EditDialog(
            self.shell.widget, self._subject(rows), stored, dict(mark.edits), classes
        )
        likely = [feature, *dict(mark.edits), session.schema.caption(feature)]
        dialog.feature.setCurrentText(next((one for one in likely if one and one in stored), ""))
        dialog.other.setVisible(len(rows) > 1 or bool(mark.edits))
        showing = [dialog]
        dialog.finished.connect(lambda _: showing.clear())

        def ended(verb: str, outcome: MarkStep | Exception | None) -> None:
            if showing and isinstance(outcome, Exception):
                dialog.refuse(explain(outcome))
                return
            if showing:
                dialog.done(QDialog.DialogCode.Accepted)
            self._tell(verb, len(rows), len(rows) > 1, outcome)

        def asked(name: str, text: str | None) -> None:
            verb = f"Restored {name} of" if text is None else f"Edited {name} of"
            self._save(rows, Change(edits=((name, text),)), partial(ended, verb))

        dialog.asked.connect(asked)
        self._open(dialog, lambda: None)

    def _open(self, dialog: QDialog, accepted: Callable[[], object]) -> None:
        dialog.accepted.connect(accepted)
        self.shell.session_changed.connect(dialog.reject)
        dialog.open()

    def _recall_file(self) -> None:
        """Opened again without its marks file, a dataset would seem to have lost them."""
        session, settings = self.session, self.shell.settings
        named, files = session.dataset.options.marks, settings.get(_FILES, dict[str, object]())
        if not (named or files):
            return
        folder = folder_of(session.shard_paths[0])
        if named and files.get(folder) != named:
            settings.set(_FILES, files | {folder: named})
        elif not named and isinstance(last := files.get(folder), str):
            others = {one: files[one] for one in files if one != folder}
            buttons = [
                ("Use That File", lambda: self.shell.reopen(marks=last)),
                ("Do Not Ask", lambda: settings.set(_FILES, others)),
            ]
            self.shell.notice(f"You last kept the marks of this folder in {last}.", buttons)

    def _tag_keys(self) -> list[str]:
        tags = [tag if isinstance(tag, str) else "" for tag in self.shell.settings.get(_KEYS, [""])]
        return (tags + [""] * TAG_KEYS)[:TAG_KEYS]

    def _press_digit(self, place: int) -> None:
        if not (tag := self._tag_keys()[place]):
            self.ask_for_tag(place)
        elif rows := self._selection():
            self._tag(rows, tag, tag not in self._current().tags)

    def _tag(self, rows: Rows, tag: str, give: bool) -> None:
        keys = self._tag_keys()
        name = f"“{tag}”" + (f" (key {keys.index(tag) + 1})" if tag in keys else "")
        change = Change(tag=(tag,)) if give else Change(untag=(tag,))
        self._change(rows, change, f"Gave {name} to" if give else f"Took {name} from")

    def _current(self) -> RecordMark:
        return self.marked.of(self.session.key or 0)

    def _selection(self) -> Rows | None:
        session = self.session
        if session.position is None or not len(session.selection):
            self.shell.say("Select the records to mark first")
            return None
        return session.selected_rows()

    def _subject(self, rows: Rows) -> str:
        number = self.session.dataset.number_of(rows.key(0)) if len(rows) == 1 else None
        return counted(len(rows), "Record") if number is None else f"Record {number:,}"

    def _change_selection(self, change: Change, verb: str) -> bool:
        if rows := self._selection():
            self._change(rows, change, verb)
        return bool(rows)

    def _change(self, rows: Rows, change: Change, verb: str) -> None:
        self._save(rows, change, partial(self._tell, verb, len(rows), False))

    def _save(self, rows: Rows, change: Change, ended: Ended) -> None:
        dataset, count = self.session.dataset, len(rows)
        self._refilter.stop()  # the rows must not shift under a run of key presses
        self.saver.do(
            lambda report: mark_records(dataset, np.array(rows.keys(0, count)), change, report),
            ended,
            count > _MANY,
        )

    def _tell(
        self, verb: str, count: int, loud: bool, outcome: MarkStep | Exception | None
    ) -> None:
        changed = len(outcome.keys) if isinstance(outcome, MarkStep) else count
        text = f"{verb} {counted(count, 'record')}"
        if changed < count and count > 1:
            text += f", of which {count - changed:,} did not change"
        self.shell.dismiss(_TOPIC)
        self._follow_marks()
        if isinstance(outcome, Exception):
            self._tell_failure(outcome)
        elif loud and outcome and len(outcome.keys):
            self.shell.notice(f"{text}.", [("Undo", partial(self.retrace, False))], "good", _TOPIC)
        else:
            self.shell.say(text)

    def _show(self) -> None:
        session, marked = self.session, self.marked
        if self.bar is None and len(marked.keys):
            self.bar = MarksBar(session)
            self.shell.add_panel(self.bar, "rows")
        if self.bar:
            put_badges(session, marked)
            self.bar.show_marks(marked)
        if self._looked:
            self._follow_marks()
        self._looked = True
        if marked.notes != self._lost:
            self._lost = marked.notes
            self.shell.dismiss("lost marks")
            self.shell.dismiss(_ELSEWHERE)
            if marked.lost:
                forget = [("Forget Them", self._forget)]
                self.shell.notice(marked.lost_note, forget, "warning", "lost marks")
            if marked.unsought:
                self._offer_search(marked)

    def _offer_search(self, marked: Marked) -> None:
        settings, dataset = self.shell.settings, self.session.dataset
        declined = settings.get(_ELSEWHERE, [""])

        def found(count: int) -> None:
            self.shell.say(f"Found the marks of {counted(count, 'record')}")
            self.saver.look()

        job = Job("Looking for marks", partial(find_moved, dataset), found)
        if paths := [path for path in marked.unsought if path not in declined]:
            buttons = [
                ("Look for Them", lambda: self.runner.start(job)),
                ("Do Not Ask", lambda: settings.set(_ELSEWHERE, [*declined, *paths])),
            ]
            self.shell.notice(marked.unsought_note, buttons, "warning", _ELSEWHERE)

    def _follow_marks(self) -> None:
        view = self.session.view
        self.session.finder.forget()
        if _COLUMNS.search(f"{view.condition} {view.order}"):
            self._refilter.start()

    def _forget(self) -> None:
        dataset = self.session.dataset
        self.runner.start(Job(None, lambda _: forget_lost(dataset), lambda _: self.saver.look()))

    def _tell_failure(self, error: Exception | None) -> None:
        self.shell.dismiss("marks failure")
        if error:
            self.shell.notice(explain(error), kind="error", topic="marks failure")
