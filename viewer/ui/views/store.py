"""The last view of a dataset and its named ones: a JSON file in the user's data folder."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

from viewer.core.app_dirs import data_folder
from viewer.core.atomic import replacing
from viewer.core.errors import UsageError, explain
from viewer.storage.paths import lasting_paths
from viewer.ui.session.view_state import ViewState
from viewer.ui.views.plain import to_plain, view_from

VERSION = 1


class ViewStore:
    """Each change reads the file again, so that two windows keep each other's views.

    A file that cannot be used raises UsageError, and is never written over.
    """

    def __init__(self, paths: Sequence[str]) -> None:
        self._paths = sorted(lasting_paths(paths))
        digest = hashlib.sha256(json.dumps(self._paths).encode()).hexdigest()
        self.path = data_folder() / "views" / f"{digest[:32]}.json"

    def last(self) -> ViewState:
        return view_from(self._read()["last"])

    def named(self) -> dict[str, ViewState]:
        return {name: view_from(plain) for name, plain in self._read()["named"].items()}

    def set_last(self, view: ViewState) -> None:
        stored, plain = self._read(), to_plain(view)
        if stored["last"] != plain:
            self._write(stored | {"last": plain})

    def set_named(self, name: str, view: ViewState | None) -> None:
        """With None, delete it."""
        stored = self._read()
        stored["named"].pop(name, None)
        if view is not None:
            stored["named"][name] = to_plain(view)
        self._write(stored)

    def _read(self) -> dict[str, Any]:
        blank: dict[str, Any] = {"version": VERSION, "paths": self._paths, "last": {}, "named": {}}
        try:
            stored: dict[str, Any] = blank | json.loads(self.path.read_bytes())
            if stored["version"] != VERSION:
                raise ValueError("a later version of Recordscope wrote it")
            for plain in (stored["last"], *stored["named"].values()):
                view_from(plain)
        except (FileNotFoundError, NotADirectoryError):
            return blank
        except (OSError, ValueError, TypeError, AttributeError, RecursionError) as error:
            raise UsageError(f"The views in {self.path} are not used ({explain(error)}).") from None
        return stored

    def _write(self, stored: dict[str, Any]) -> None:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(self.path, durable=bool(stored["named"])) as partial:
                partial.write_text(json.dumps(stored, indent=1), encoding="utf-8")
        except OSError as error:
            raise UsageError(f"The view could not be saved: {explain(error)}") from None
