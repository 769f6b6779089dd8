"""Where the tiles of a page go."""

from dataclasses import dataclass
from itertools import groupby
from math import ceil

from PySide6.QtCore import QRect

GAP = 8
_LEAST, _USUAL, _LEAST_PICTURE = 120, 150, 110  # heights
_LEAST_WIDTH, _LEAST_PICTURE_WIDTH = 310, 120


@dataclass(frozen=True, slots=True)
class TileShape:
    """A picture has an `aspect`, and text a `height` that it needs. All else takes any size."""

    aspect: float | None = None
    height: int | None = None


@dataclass(slots=True)
class _Band:
    """Neighbours of one sort, in a grid."""

    shapes: list[TileShape]
    columns: int = 1
    row_height: float = 0

    @property
    def rows(self) -> int:
        return ceil(len(self.shapes) / self.columns)

    @property
    def height(self) -> float:
        return self.rows * (self.row_height + GAP)


def arrange(shapes: list[TileShape], width: int, height: int, caption: int) -> list[QRect]:
    """In their order, with pictures as large as may be. They pass `height` if they must."""
    pictures, texts, others, bands = list[_Band](), list[_Band](), list[_Band](), list[_Band]()
    for (picture, text), run in groupby(shapes, lambda one: (bool(one.aspect), bool(one.height))):
        alike = list(run)
        if picture:
            pictures += (made := [_Band(alike)])
        elif text:
            texts += (made := [_Band([one], 1, one.height or 0) for one in alike])
        else:
            columns = max(min(width // _LEAST_WIDTH, len(alike)), 1)
            others += (made := [_Band(alike, columns, _USUAL)])
        bands += made

    def spare() -> float:
        return height - GAP - sum(band.height for band in bands)

    share = spare() / max(len(pictures), 1)
    for band in pictures:
        _fit_pictures(band, width, share, caption)
    growing = others or (pictures if pictures and spare() < _USUAL else texts) or pictures
    more = spare() / max(sum(band.rows for band in growing), 1)
    for band in growing:
        band.row_height = max(band.row_height + more, min(band.row_height, _LEAST))
    return _places(bands, width)


def _fit_pictures(band: _Band, width: int, height: float, caption: int) -> None:
    aspect = min(one.aspect or 1 for one in band.shapes)

    def row_height(columns: int) -> float:
        by_width = ((width - GAP) / columns - GAP) / aspect + caption
        return min(by_width, height / ceil(len(band.shapes) / columns) - GAP)

    most = max(min(len(band.shapes), width // _LEAST_PICTURE_WIDTH), 1)
    band.columns = max(range(most, 0, -1), key=row_height)
    band.row_height = max(row_height(band.columns), _LEAST_PICTURE)


def _places(bands: list[_Band], width: int) -> list[QRect]:
    places, top = [], float(GAP)
    for band in bands:
        for start in range(0, len(band.shapes), band.columns):
            count = min(band.columns, len(band.shapes) - start)
            edges = [GAP + (width - GAP) * at // count for at in range(count + 1)]
            for at in range(count):
                wide = edges[at + 1] - edges[at] - GAP
                places.append(QRect(edges[at], int(top), wide, int(band.row_height)))
            top += band.row_height + GAP
    return places
