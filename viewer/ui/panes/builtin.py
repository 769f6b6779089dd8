"""The built-in panes' bids. Their widgets, and pyqtgraph with them, are imported on first use."""

from abc import abstractmethod

from viewer.content import model
from viewer.content.annotations.aligned import find_aligned
from viewer.content.arrays.slicing import default_axes, is_picture
from viewer.content.arrays.sparse import is_sparse
from viewer.content.arrays.volume import volume_axes
from viewer.content.fields.outline import outlined_feature
from viewer.content.media.waveform import may_be_waveform
from viewer.content.overview import MOST_CURVES
from viewer.content.tokens.features import id_array, looks_like_tokens
from viewer.core.errors import UnsupportedError
from viewer.core.extras import TOKENS, Extra
from viewer.core.plugins import traits
from viewer.core.values import Steps
from viewer.dataset.roles import Role, role_of
from viewer.ui.panes.contract import Pane, PaneView, Subject

_MADE_FOR, _ABLE, _BARELY = 0.8, 0.3, 0.1
_IN_A_TILE = _BEFORE_OTHERS = 0.85
_NAMED = 0.9  # its name says what the value is
_DEEP = 16  # slices; fewer are more likely bands
_CHOSEN = 0.95  # the user said what the value is
_PLOTTED_FROM = 5  # fewer numbers are quicker read than seen
_SMALL_TABLE = 48
_HEARD_FROM = 4000  # samples; fewer numbers without a rate are hardly sound


class BuiltInPane(Pane):
    """If it needs an `extra` that is missing, the command that installs it stands in its place."""

    extra: Extra | None = None

    @abstractmethod
    def view_class(self) -> type[PaneView]:
        """Import the widget here. The first call is on a worker, so the window does not pause."""

    def load(self) -> None:
        if self.extra and not self.extra.installed:
            raise UnsupportedError(self.extra.needed_for(f"The {self.title} pane"))
        self.view_class()

    def create(self) -> PaneView:
        return self.view_class()()


class ImagePane(BuiltInPane):
    name, title = "image", "Image"

    def score(self, subject: Subject) -> float:
        content = subject.focus.content
        if is_picture(content):
            return _MADE_FOR
        if not content.numeric or content.kind == model.AUDIO:
            return 0
        if (array := content.array) is None:
            return _ABLE
        flat = default_axes(array.shape, array.dtype)[1] is None
        return 0 if flat or not array.size else _BARELY

    def view_class(self) -> type[PaneView]:
        from viewer.ui.panes.image.view import ImageView

        return ImageView


class VolumePane(BuiltInPane):
    name, title = "volume", "Volume"

    def score(self, subject: Subject) -> float:
        focus, content = subject.focus, subject.focus.content
        if content.array is None or content.array.ndim < 3 or not content.numeric:
            return 0
        slicing = focus.slicing
        if not (axes := volume_axes(slicing, content.stepped)):
            return 0
        sizes = [slicing.shape[axis] for axis in axes]
        if focus.compact or focus.look.bands or slicing.colour is not None or min(sizes) < _DEEP:
            return _BARELY
        named = Role.VOLUME in role_of(focus.name)
        masked = max(sizes) <= 8 * min(sizes) and find_aligned(focus.reading, focus.name, slicing)
        return _BEFORE_OTHERS if named or masked else _BARELY

    def view_class(self) -> type[PaneView]:
        from viewer.ui.panes.space.volume import VolumeView

        return VolumeView


class PointsPane(BuiltInPane):
    name, title = "points", "Points"

    def score(self, subject: Subject) -> float:
        content, array = subject.focus.content, subject.focus.content.array
        if array is None or array.ndim != 2 or "box" in subject.focus.name.lower():
            return 0
        from viewer.content.arrays.points import is_points

        if not is_points(content):
            return 0
        named = Role.POINTS in role_of(subject.focus.name)
        return _NAMED if named and not content.stepped else _BARELY

    def view_class(self) -> type[PaneView]:
        from viewer.ui.panes.space.points import PointsView

        return PointsView


class SoundPane(BuiltInPane):
    name, title = "sound", "Sound"

    def score(self, subject: Subject) -> float:
        focus, array = subject.focus, subject.focus.content.array
        if subject.focus.content.kind == model.AUDIO and (array is None or array.ndim in (1, 2)):
            return _MADE_FOR
        if array is None or not may_be_waveform(focus.content):
            return 0
        named = Role.SOUND in role_of(focus.name)
        return _BARELY if named or max(array.shape) >= _HEARD_FROM else 0

    def view_class(self) -> type[PaneView]:
        from viewer.ui.panes.sound.view import SoundView

        return SoundView


class CurvesPane(BuiltInPane):
    name, title = "curves", "Curves"

    def score(self, subject: Subject) -> float:
        focus, array = subject.focus, subject.focus.content.array
        if not focus.compact or not focus.content.numeric or is_picture(focus.content):
            return 0
        if array is None or subject.focus.content.kind == model.AUDIO:
            return 0
        if array.ndim not in (1, 2) or not 0 < array.size <= array.shape[0] * MOST_CURVES:
            return 0
        if "box" in focus.name.lower() or array.shape[0] < (2 if focus.steps else _PLOTTED_FROM):
            return 0
        return _IN_A_TILE

    def view_class(self) -> type[PaneView]:
        from viewer.ui.panes.curves import CurvesView

        return CurvesView


class PlotPane(BuiltInPane):
    name, title = "plot", "Plot"

    def score(self, subject: Subject) -> float:
        content = subject.focus.content
        array = content.array
        if content.kind == model.BYTES:
            return _BARELY
        if not content.numeric or (array is not None and array.size < 2):
            return 0
        if is_picture(content) or content.kind == model.AUDIO:
            return _ABLE
        if "box" in subject.focus.name.lower():
            return _ABLE
        if array is not None and not isinstance(subject.value, Steps):
            table = default_axes(array.shape, array.dtype)[1] is not None
            if array.size < (_SMALL_TABLE if table else _PLOTTED_FROM) or subject.focus.labels:
                return _ABLE
        return _MADE_FOR

    def view_class(self) -> type[PaneView]:
        from viewer.ui.panes.plot.view import PlotView

        return PlotView


class ValuesPane(BuiltInPane):
    name, title = "values", "Values"

    def score(self, subject: Subject) -> float:
        content = subject.focus.content
        return 0.4 if content.item_count else 0

    def view_class(self) -> type[PaneView]:
        from viewer.ui.panes.values import ValuesView

        return ValuesView


class TextPane(BuiltInPane):
    name, title = "text", "Text"

    def score(self, subject: Subject) -> float:
        if subject.focus.content.kind in (model.TEXT, model.JSON, model.MESSAGE):
            return _MADE_FOR
        return _BARELY if subject.focus.content.kind == model.BYTES else 0

    def view_class(self) -> type[PaneView]:
        from viewer.ui.panes.text import TextView

        return TextView


class FieldsPane(BuiltInPane):
    name, title = "fields", "Fields"

    def score(self, subject: Subject) -> float:
        focus = subject.focus
        holder = outlined_feature(focus.outer, subject.feature or "")
        if holder is None:
            return 0
        features, content = focus.outer.features, focus.content
        described = not holder or holder in getattr(features, "decoders", ())
        read = content.kind in (model.MESSAGE, model.NOTHING) or content.stepped
        lone = content.array.size == 1 if content.array is not None else content.kind == model.TEXT
        shown = is_picture(content) or content.kind == model.AUDIO or focus.compact
        return _BEFORE_OTHERS if described and (read or lone) and not shown else _ABLE

    def view_class(self) -> type[PaneView]:
        from viewer.ui.panes.fields.view import FieldsView

        return FieldsView


class TokensPane(BuiltInPane):
    name, title, extra = "tokens", "Tokens", TOKENS

    def score(self, subject: Subject) -> float:
        focus = subject.focus
        if id_array(focus.content) is None:
            return 0
        if focus.reading.prefix + focus.name in focus.outer.token_features:
            return _CHOSEN
        return _BARELY if looks_like_tokens(focus.name, focus.content) else 0

    def view_class(self) -> type[PaneView]:
        from viewer.ui.panes.tokens.view import TokensView

        return TokensView


class StepsPane(BuiltInPane):
    name, title = "steps", "Steps"
    whole_record = True

    def score(self, subject: Subject) -> float:
        record, focus = subject.record, subject.focus
        if record is None or record.error or not len(record):
            return 0
        listed = traits.has(record.decoder, traits.STEPS)
        specs = focus.interpreter.sidecars(subject.shard).specs.values()
        stepped = focus.outer.content(subject.feature or "").stepped
        return _BARELY if listed or stepped or any(spec.depth for spec in specs) else 0

    def view_class(self) -> type[PaneView]:
        from viewer.ui.panes.values import StepsView

        return StepsView


class RunPane(BuiltInPane):
    name, title = "run", "Run"

    def score(self, subject: Subject) -> float:
        if not traits.has(subject.shard.table.payload, traits.SUMMARIES):
            return 0
        read = (model.MESSAGE, model.AUDIO, model.TEXT, model.JSON)
        return _ABLE if subject.focus.content.kind in read else 0.9

    def view_class(self) -> type[PaneView]:
        from viewer.ui.panes.event_run import RunView

        return RunView


class PatternPane(BuiltInPane):
    name, title = "pattern", "Pattern"

    def score(self, subject: Subject) -> float:
        if not is_sparse(subject.shard.table.arrays):
            return 0
        return 0.9 if subject.feature == "data" and subject.record is None else _BARELY

    def view_class(self) -> type[PaneView]:
        from viewer.ui.panes.sparse import PatternView

        return PatternView
