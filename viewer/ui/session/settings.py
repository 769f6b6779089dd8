"""What the window remembers between runs: one JSON file in the user's config folder."""

import json
from contextlib import suppress
from typing import Any, TypeVar

from viewer.core.app_dirs import config_folder
from viewer.core.atomic import replacing
from viewer.core.errors import explain

VERSION = 1
T = TypeVar("T")


class Settings:
    """Keys that this release does not know are kept. `problem` says why a file was set aside."""

    def __init__(self, read_only: bool = False) -> None:
        self._path, self.read_only = config_folder() / "settings.json", read_only
        self.problem: str | None = None
        self._values = self._read()

    def get(self, key: str, default: T) -> T:
        """The default, too, if what is stored has another type."""
        value = self._values.get(key, default)
        return value if isinstance(value, type(default)) else default

    def refresh(self) -> None:
        """Take in what another window may have stored since."""
        if not self.read_only:
            self._values |= self._read()

    def set(self, key: str, value: object) -> None:
        self.update({key: value})

    def update(self, changes: dict[str, object]) -> None:
        if self.read_only:
            self._values |= changes
            return
        self.refresh()
        self._values = {"version": VERSION} | self._values | changes
        with suppress(OSError):  # a read-only home costs only the memory of this run
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(self._path, durable=False) as partial:
                partial.write_text(json.dumps(self._values, indent=1), encoding="utf-8")

    def _read(self) -> dict[str, Any]:
        try:
            values = json.loads(self._path.read_bytes())
            if not isinstance(values, dict):
                raise ValueError("it holds no JSON object")
        except OSError:
            return {}
        except (ValueError, RecursionError) as error:
            aside = self._path.with_suffix(".damaged.json")
            self.problem = (
                f"The settings do not parse ({explain(error)}). They are kept as {aside}."
            )
            with suppress(OSError):
                self._path.replace(aside)
            return {}
        return values
