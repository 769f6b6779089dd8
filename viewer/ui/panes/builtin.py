"""The built-in panes' bids. Their widgets, and pyqtgraph with them, are imported on first use."""

from viewer.content import model
from viewer.content.arrays.slicing import default_axes, is_picture
from viewer.content.arrays.sparse import is_sparse
from viewer.core import traits
from viewer.core.values import Steps
from viewer.ui.panes.contract import Pane, PaneView, Subject

_MADE_FOR, _ABLE, _BARELY = 0.8, 0.3, 0.1
_PLOTTED_FROM = 5  # fewer numbers are quicker read than seen
_SMALL_TABLE = 48


class ImagePane(Pane):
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

    def create(self) -> PaneView:
        from viewer.ui.panes.image.view import ImageView

        return ImageView()


class PlotPane(Pane):
    name, title = "plot", "Plot"

    def score(self, subject: Subject) -> float:
        content = subject.focus.content
        array = content.array
        if content.kind == model.BYTES:
            return _BARELY
        if not content.numeric or (array is not None and array.size < 2):
            return 0
        if is_picture(content):
            return _ABLE
        if "box" in subject.focus.name.lower():
            return _ABLE
        if array is not None and not isinstance(subject.value, Steps):
            table = default_axes(array.shape, array.dtype)[1] is not None
            if array.size < (_SMALL_TABLE if table else _PLOTTED_FROM) or subject.focus.labels:
                return _ABLE
        return _MADE_FOR

    def create(self) -> PaneView:
        from viewer.ui.panes.plot.view import PlotView

        return PlotView()


class ValuesPane(Pane):
    name, title = "values", "Values"

    def score(self, subject: Subject) -> float:
        content = subject.focus.content
        return 0.4 if content.item_count else 0

    def create(self) -> PaneView:
        from viewer.ui.panes.values import ValuesView

        return ValuesView()


class TextPane(Pane):
    name, title = "text", "Text"

    def score(self, subject: Subject) -> float:
        if subject.kind in (model.TEXT, model.JSON, model.MESSAGE):
            return _MADE_FOR
        return _BARELY if subject.kind == model.BYTES else 0

    def create(self) -> PaneView:
        from viewer.ui.panes.text import TextView

        return TextView()


class StepsPane(Pane):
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

    def create(self) -> PaneView:
        from viewer.ui.panes.values import StepsView

        return StepsView()


class RunPane(Pane):
    name, title = "run", "Run"

    def score(self, subject: Subject) -> float:
        if not traits.has(subject.shard.table.payload, traits.SUMMARIES):
            return 0
        read = (model.MESSAGE, model.AUDIO, model.TEXT, model.JSON)
        return _ABLE if subject.kind in read else 0.9

    def create(self) -> PaneView:
        from viewer.ui.panes.event_run import RunView

        return RunView()


class PatternPane(Pane):
    name, title = "pattern", "Pattern"

    def score(self, subject: Subject) -> float:
        if not is_sparse(subject.shard.table.arrays):
            return 0
        return 0.9 if subject.feature == "data" and subject.record is None else _BARELY

    def create(self) -> PaneView:
        from viewer.ui.panes.sparse import PatternView

        return PatternView()
