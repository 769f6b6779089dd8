"""What can be done with the value in view: copy it, save it, or correct how it is read."""

import base64
import io
import os
import re
from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QMimeData, QObject, Qt
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication, QDialog, QFileDialog

from viewer.content import saving
from viewer.content.arrays.slicing import is_picture
from viewer.content.detect.nested import is_text
from viewer.content.images.render import Display
from viewer.content.images.thumbnails import MASK_OPACITY
from viewer.content.model import BYTES, IMAGE, JSON, MESSAGE, TEXT
from viewer.content.value_view import Focus
from viewer.core.errors import UsageError, explain
from viewer.core.formatting import byte_size
from viewer.core.limits import MIB
from viewer.dataset.roles import Role, role_of
from viewer.storage.paths import folder_of, is_url
from viewer.tasks.output import output_file
from viewer.ui.jobs.lane import Lane
from viewer.ui.preview.overlay_dialog import OverlayDialog
from viewer.ui.preview.stage import Stage
from viewer.ui.preview.view_as import ViewAsDialog
from viewer.ui.preview.with_overlays import png_with_overlays

_CLIPBOARD_BYTES = 64 * MIB
_OVERLAYS = "overlays"  # a form that only the window draws
_TITLES = {
    _OVERLAYS: "PNG with overlays",
    saving.STORED: "stored bytes",
    saving.NPY: "NPY",
    saving.PNG: "PNG",
    saving.CSV: "CSV",
}


class _Clipping(io.BytesIO):
    def write(self, data: Any) -> int:
        if self.tell() + len(data) > _CLIPBOARD_BYTES:
            raise UsageError(
                f"The clipboard takes up to {byte_size(_CLIPBOARD_BYTES)}. Use Save Value."
            )
        return super().write(data)

    def writelines(self, parts: Any) -> None:
        for part in parts:
            self.write(part)


def _usual_form(focus: Focus, copying: bool) -> str:
    content = focus.content
    if copying and is_picture(content):
        return saving.PNG
    if content.kind in (TEXT, JSON):
        return saving.STORED if len(content.strings) == 1 else saving.CSV
    if content.kind in (BYTES, MESSAGE) or not content.item_count:
        return saving.STORED
    if copying:
        return saving.CSV
    if content.array is None and content.strings:  # a file inside bytes is best kept as it is
        return saving.STORED
    return (
        saving.CSV
        if content.array is not None and content.item().lengths is not None
        else saving.NPY
    )


def _one_item(focus: Focus, form: str) -> bool:
    """Image files joined end to end would be no image, so the one in view is taken."""
    content = focus.content
    return (
        form == saving.STORED
        and content.array is None
        and 1 < content.item_count == len(content.strings)
    )


class ValueActions(QObject):
    def __init__(self, preview: Stage) -> None:
        super().__init__(preview)
        self._preview, self._window = preview, preview.shell
        self._copy_lane, self._label_lane = Lane(self), Lane(self)
        self.dialog: QDialog | None = None
        self._window.session_changed.connect(self._close_dialog)

    @property
    def _focus(self) -> Focus | None:
        return self._preview.answer.subject.focus if self._preview.answer else None

    def _display(self, focus: Focus) -> Display | None:
        """A PNG has the levels and channel that the image pane shows."""
        display_for = getattr(self._preview.views.get("image"), "display_for", None)
        return display_for(focus) if display_for else None

    def _overlays_shown(self) -> tuple[list[str], float]:
        """The image pane's switches that are off, and its mask's opacity."""
        view: Any = self._preview.views.get("image")
        if not hasattr(view, "switches"):
            return [], MASK_OPACITY
        return [
            n for n, box in view.switches.items() if not box.isChecked()
        ], view.opacity.value() / 100

    def _open(self, dialog: QDialog) -> None:
        self.dialog = dialog
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.finished.connect(self._drop_dialog)
        dialog.open()

    def _drop_dialog(self) -> None:
        self.dialog = None

    def _close_dialog(self) -> None:
        if self.dialog:
            self.dialog.reject()

    def view_as(self) -> None:
        if focus := self._focus:
            self._open(ViewAsDialog(self._preview, focus, self._preview.follow_choice))

    def choose_overlays(self) -> None:
        if (focus := self._focus) and (session := self._preview.session):
            self._open(
                OverlayDialog(
                    self._preview,
                    focus.interpreter.choices,
                    session.schema,
                    self._preview.follow_choice,
                )
            )

    def forget(self) -> None:
        if focus := self._focus:
            focus.interpreter.choices.forget()
            self._preview.follow_choice()
            self._window.say("Forgot the shapes, colours, overlays and class names chosen here")

    def _ask_for_file(self, dialog: QFileDialog, take: Callable[[str], object]) -> None:
        dialog.fileSelected.connect(take)
        self._open(dialog)

    def ask_for_labels(self) -> None:
        if answer := self._preview.answer:
            path = answer.subject.shard.path
            kinds = "Label files (*.txt *.pbtxt *.names);;All files (*)"
            dialog = QFileDialog(
                self._preview, "Class Names", "" if is_url(path) else folder_of(path), kinds
            )
            dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
            self._ask_for_file(dialog, self.use_labels)

    def use_labels(self, path: str) -> None:
        """For the feature in view if it holds numbers that may be classes, else for all labels."""
        if focus := self._focus:
            name, content = focus.reading.prefix + focus.name, focus.content
            whole = content.array is not None and content.array.dtype.kind in "iu"
            own = Role.LABEL in role_of(name) or (
                whole and not is_picture(content) and content.kind != IMAGE
            )
            picked = name if own else ""

            def done(_: object) -> None:
                self._preview.follow_choice()
                self._window.say(f"Class names are shown for {picked or 'the labels'}")

            self._label_lane.submit(
                lambda: focus.interpreter.pick_label_file(picked, os.path.abspath(path)), done
            )

    def copy(self, asked: str | None) -> None:
        if focus := self._focus:
            form, display = asked or _usual_form(focus, True), self._display(focus)

            def work() -> tuple[bytes, QImage | None, str | None]:
                out = _Clipping()
                saving.write_value(focus, form, out, _one_item(focus, form), display)
                data = out.getvalue()
                texty = form == saving.CSV or (
                    form == saving.STORED and bool(focus.content.strings) and is_text(data)
                )
                text = data.decode(errors="backslashreplace") if texty else None
                return data, QImage.fromData(data) if form == saving.PNG else None, text

            self._copy_lane.submit(work, lambda result: self._put(form, *result))

    def _put(self, form: str, data: bytes, image: QImage | None, text: str | None) -> None:
        clipboard = QApplication.clipboard()
        if image is not None:
            clipboard.setImage(image)
        elif text is not None:
            clipboard.setText(text.removesuffix("\n") if form == saving.CSV else text)
        else:
            mime = QMimeData()
            mime.setData("application/octet-stream", data)
            mime.setText(base64.b64encode(data).decode())  # few programs paste anything else
            clipboard.setMimeData(mime)
        spelled = ", in base64" * (image is None and text is None)
        self._window.say(f"Copied the value as {_TITLES[form]}{spelled}")

    def ask_to_save(self, asked: str | None) -> None:
        answer, session = self._preview.answer, self._preview.session
        if answer is None or session is None:
            return
        focus, record = answer.subject.focus, answer.subject.record
        form = asked or _usual_form(focus, False)
        ending = saving.stored_ending(focus.content) if form == saving.STORED else form
        ending = saving.PNG if form == _OVERLAYS else ending
        number = session.dataset.number_of(record.key) if record else None
        stem = (
            re.sub(r"[^\w-]+", "_", focus.reading.prefix + focus.name)[-80:].strip("_-") or "value"
        )
        name = f"{stem}{'' if number is None else f'-{number}'}.{ending}"
        folder = self._window.settings.get("save_folder", os.path.expanduser("~"))
        kinds = f"{_TITLES[form]} (*.{ending});;All files (*)"
        dialog = QFileDialog(
            self._preview, f"Save Value as {_TITLES[form]}", os.path.join(folder, name), kinds
        )
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(ending)

        def take(path: str) -> None:
            # With no form asked for, a name that the user ended otherwise decides.
            typed = path.lower().rpartition(".")[2]
            other = asked is None and typed != ending and typed in saving.FORMS
            self.save(focus, typed if other else form, path)

        self._ask_for_file(dialog, take)

    def save(self, focus: Focus, form: str, path: str) -> None:
        """Each save has a lane of its own, so that a second does not cancel the first."""
        window, display, lane = self._window, self._display(focus), Lane(self)
        window.settings.set("save_folder", os.path.dirname(path))
        task = window.activity.begin(f"Saving {os.path.basename(path)}", lane.cancel)

        hidden, opacity = self._overlays_shown()

        def work() -> list[str]:
            with output_file(path, focus.interpreter.dataset, force=True) as out:
                if form == _OVERLAYS:
                    out.write(png_with_overlays(focus, display, hidden, opacity))
                    return [fault for fault in (focus.content.fault, focus.item.fault) if fault]
                return saving.write_value(focus, form, out, _one_item(focus, form), display)

        def done(faults: list[str]) -> None:
            task.end()
            window.say(f"Saved {path}")
            if faults:
                window.notice(f"{path} was saved from a faulty value. {faults[0]}", kind="warning")

        def failed(error: Exception) -> None:
            task.end()
            window.show_error(explain(error))

        lane.submit(work, done, failed)
