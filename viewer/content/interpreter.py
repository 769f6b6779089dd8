"""What the values of one dataset mean: the one door to `content` for windows and commands."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from viewer.content.annotations.labels import Labels
from viewer.content.annotations.wanted import WantedClasses
from viewer.content.arrays.memory import is_numeric
from viewer.content.arrays.slicing import is_picture
from viewer.content.arrays.sparse import is_sparse
from viewer.content.detect.default_feature import SUMMARY_PREFIX, telling_rank
from viewer.content.detect.nested import holds_media
from viewer.content.fields.record_fields import WithFields
from viewer.content.model import MESSAGE, Content
from viewer.content.overrides import Choices
from viewer.content.record_content import Reading
from viewer.content.sidecars.reader import Sidecars, add_note, read_labels
from viewer.content.summaries import Summary, summarise
from viewer.core.errors import DecodeError, ReadError, UnsupportedError, UsageError, explain
from viewer.core.plugins import traits
from viewer.core.values import Integers, NumpyArray, Value
from viewer.dataset.dataset import ShardSet
from viewer.dataset.record import StoredRecord
from viewer.dataset.roles import Role, role_of
from viewer.dataset.shard import Shard
from viewer.storage.backends import storage_for
from viewer.storage.paths import folder_of

__all__ = ["Interpreter", "Summary"]
_EVENTS_AHEAD = 16
_TOKENS_IN_A_CELL = 128
_LONGEST_PICTURE = 4  # times its shorter side


class Interpreter:
    """Making one reads nothing. Its methods may, so they belong on workers, several at once.

    `notes` grows with what the user should know, such as a sidecar that does not parse.
    """

    def __init__(self, dataset: ShardSet) -> None:
        self.dataset = dataset
        self.notes: list[str] = []
        self.choices = Choices(dataset, self.notes)
        self.wanted = WantedClasses()
        self._sidecars: dict[int, Sidecars] = {}
        self._by_folder: dict[str, Sidecars] = {}
        self._declared: dict[tuple[int, str], Labels] = {}
        self._picked: dict[str, Labels | None] = {}

    def sidecars(self, shard: Shard) -> Sidecars:
        if shard.number not in self._sidecars:
            folder = folder_of(shard.spec.entries[0].path)
            fresh = Sidecars(self.dataset.folders, folder, self.notes)
            self._sidecars[shard.number] = self._by_folder.setdefault(folder, fresh)
        return self._sidecars[shard.number]

    def reading(self, record: StoredRecord) -> Reading:
        mxnet = traits.has(record.decoder, traits.MXNET_LABEL)
        return self._reading(self.dataset.shards[record.shard], record, False, mxnet)

    def whole_reading(self, shard: Shard) -> Reading:
        """The arrays of a file, each taken whole."""
        return self._reading(shard, shard.table.arrays or shard.table.named_arrays, True, False)

    def _reading(
        self, shard: Shard, features: Mapping[str, Value], whole: bool, mxnet: bool
    ) -> Reading:
        labels = partial(self.labels, shard)
        if not whole:
            features = WithFields(features, self.dataset.options.feature_payloads())
        reading = Reading(features, self.sidecars(shard), self.choices.now, labels, whole, mxnet)
        reading.wanted = self.wanted
        reading.token_features = self.dataset.options.token_features
        return reading

    def labels(self, shard: Shard, name: str) -> Labels | None:
        files = self.choices.now.label_files
        path = files.get(name) or (files.get("") if Role.LABEL in role_of(name) else None)
        sidecars = self.sidecars(shard)
        labels = self._picked_labels(path) if path else None
        if not labels and name in shard.table.class_names:
            return self._declared_labels(shard, name)
        labels = labels or sidecars.labels(name)
        spec = sidecars.specs.get(name)
        numbered = spec.role == "label" if spec else Role.PER_OBJECT in role_of(name)
        return Labels(labels.names, numbered) if labels and numbered else labels

    def picked_ids(self) -> dict[str, Integers]:
        """The ids in each label file that the user picked, by feature as in `label_files`."""
        files = self.choices.now.label_files.items()
        return {name: one.ids for name, path in files if (one := self._picked_labels(path))}

    def _declared_labels(self, shard: Shard, name: str) -> Labels:
        if (place := (shard.number, name)) not in self._declared:
            self._declared[place] = Labels(dict(enumerate(shard.table.class_names[name])), True)
        return self._declared[place]

    def _picked_labels(self, path: str) -> Labels | None:
        if path not in self._picked:
            try:
                entry = storage_for(path).stat(path)
            except ReadError:
                entry = None
            if entry is None:
                add_note(self.notes, f"The label file {path} cannot be found. Pick it again.")
            self._picked[path] = read_labels(entry, self.notes)
        return self._picked[path]

    def pick_label_file(self, name: str, path: str) -> None:
        """Name the values of a feature, or with "" those of every label. Raises if it cannot."""
        entry, notes = storage_for(path).stat(path), list[str]()
        labels = read_labels(entry, notes)
        if labels is None:
            raise DecodeError(notes[0] if notes else f"{path} does not exist.")
        self._picked[path] = labels
        self.choices.set_label_file(name, path)

    def class_name(self, shard: Shard, name: str, value: object) -> str | None:
        if not isinstance(value, int | float | np.integer | np.floating):
            return None
        labels = self.labels(shard, name)
        return labels.name_of(float(value)) if labels else None

    def summary(self, record: StoredRecord, name: str) -> Summary:
        """Empty if the record lacks the feature. Raises only ReadError."""
        reading = self.reading(record)
        content = reading.content(name)
        try:
            if content.kind == MESSAGE:
                return Summary(content.label, _picture_within(reading, name) is not None)
            if name in reading.token_features and (text := self.token_text(content)):
                return Summary(text)
            return summarise(content, reading.labels(name) if content.array is not None else None)
        except (DecodeError, UnsupportedError) as error:
            return Summary(explain(error))

    def token_text(self, content: Content) -> str | None:
        """A line for a cell: of several rows of ids, their number and the first."""
        from viewer.content.tokens.features import first_ids, id_array
        from viewer.content.tokens.files import load_tokenizer

        array, choice = id_array(content), self.dataset.options.tokenizer
        if array is None or choice is None:
            return None
        try:
            tokenizer, ids = load_tokenizer(choice.path), first_ids(array)
        except UsageError as error:
            add_note(self.notes, str(error))
            return None
        if array.size == 1:
            return f"{ids[0]} {tokenizer.text(ids).strip(chr(32))}"
        times = f"{array.shape[0]:,} × " if array.ndim == 2 and array.shape[0] > 1 else ""
        if (lengths := content.item().lengths) is not None:
            ids = ids[: lengths[0]]
        return times + " ".join(tokenizer.text(ids, _TOKENS_IN_A_CELL).split())

    def thumbnail(
        self, record: StoredRecord, name: str, size: int, overlays: bool = True
    ) -> NumpyArray | None:
        """H×W×4 RGBA within `size` × `size`; None if the value is no picture, or a bad one."""
        from viewer.content.images.thumbnails import thumbnail_of

        reading = self.reading(record)
        try:
            if reading.content(name).kind == MESSAGE:
                reading, name = _picture_within(reading, name) or (reading, name)
            return thumbnail_of(reading, name, size, overlays)
        except (DecodeError, UnsupportedError):
            return None

    def most_telling(self, record: StoredRecord) -> str | None:
        if traits.has(record.decoder, traits.SUMMARIES) and (tag := self._next_tag(record)):
            return tag
        listed = self.dataset.shards[record.shard].table.listed
        if listed and listed.subject and listed.subject in record:
            return listed.subject
        # The order of an Example's keys changes from one record to the next.
        return self.reading(record).most_telling(by_name=record.decoder is not None)

    def _next_tag(self, record: StoredRecord) -> str | None:
        """An event file opens with its version and its graph; a scalar is what users look for."""
        rows = min(self.dataset.shards[record.shard].rows - record.row, _EVENTS_AHEAD)
        first = None
        for event in map(self.dataset.record, range(record.key, record.key + rows)):
            tags = [name for name in event if name.startswith(SUMMARY_PREFIX)]
            for name, value in event.readable(tags)[0].items():
                if isinstance(value, np.ndarray) and value.size == 1:
                    return name
                first = first or name
        return first

    def opens_whole(self, shard: Shard) -> str | None:
        """The array that means little row by row: a curve, a matrix, a picture, sparse data."""
        arrays = shard.table.arrays
        if is_sparse(arrays):
            return "data"
        ragged = shard.schema is not None and len(shard.schema.features) > len(arrays)
        if len(arrays) != 1 or ragged or shard.spec.whole:
            return None
        ((name, array),) = arrays.items()
        if name in self.choices.now.views:  # its rows were given a shape
            return None
        if array.ndim > 1 and name in self.dataset.options.token_features:
            return None
        if array.ndim == 3 and is_numeric(array):
            first, second, last = array.shape
            channels_last = last in (1, 3, 4) and min(first, second) > last
            if array.dtype.kind == "f" and max(first, second) > _LONGEST_PICTURE * min(
                first, second
            ):
                channels_last = False  # a cloud of points, or a recording, in each row
            return name if channels_last or (first in (1, 3) and min(second, last) >= 8) else None
        return name if array.ndim in (1, 2) else None


def telling_part(parts: Mapping[str, tuple[Reading, str]]) -> str | None:
    """The path of the best picture among the parts of a message."""
    contents = {path: reading.content(leaf) for path, (reading, leaf) in parts.items()}
    pictures = [path for path, content in contents.items() if is_picture(content)]
    return max(pictures, key=lambda path: telling_rank(path, contents[path]), default=None)


def _picture_within(reading: Reading, name: str) -> tuple[Reading, str] | None:
    strings = reading.content(name).strings
    if not strings or not holds_media(strings[0]):
        return None
    parts = reading.parts(name)
    path = telling_part(parts)
    return None if path is None else parts[path]
