"""The Hex pane as a plugin. It bids before the first picture, so it imports little."""

from viewer.ui.panes.contract import Pane, PaneView, Subject


class HexPane(Pane):
    name = "hex"
    title = "Hex"
    whole_record = True

    def score(self, subject: Subject) -> float:
        if subject.value is None:
            return 0.7 if subject.record is not None and not subject.record.intact else 0.05
        return 0.7 if subject.focus.content.kind == "bytes" else 0.05

    def create(self) -> PaneView:
        from viewer.ui.panes.hex.page import HexPaneView

        return HexPaneView()
