"""What the table, the gallery and the tree show of a record, ready to paint."""

from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QObject, QPointF, Qt
from PySide6.QtGui import QImage, QPolygonF

from viewer.core.findings import kind_title
from viewer.core.formatting import printable
from viewer.core.limits import MIB
from viewer.core.values import NumpyArray, Steps
from viewer.dataset.record import StoredRecord
from viewer.ui.jobs.loader import Loader
from viewer.ui.session.session import Session
from viewer.workers.cores import usable_cores

VERDICT = None  # the part of a row that is no feature
_CELL_CHARACTERS = 300


@dataclass(frozen=True, slots=True)
class Cell:
    """A feature's summary. As a row's verdict, `text` is the fault and `detail` its message."""

    text: str = ""
    detail: str = ""
    picture: bool = False
    numeric: bool = False
    spark: QPolygonF | None = None  # in the unit square
    shape: tuple[int, ...] | None = None  # None if the record lacks the feature
    spares: bool = False  # of a verdict: the fault is one array's, and the others are sound


@dataclass(frozen=True, slots=True)
class Wanted:
    """A thumbnail of `size` device pixels. `enlarge` scales small pictures up to it."""

    feature: str
    size: int
    overlays: bool = False
    enlarge: bool = True


Cells = Loader[str | None, Cell]
Thumbnails = Loader[Wanted, QImage]


def cell_size(cell: Cell) -> int:
    return 300 + 2 * len(cell.text + cell.detail) + (1000 if cell.spark else 0)


def cell_loader(parent: QObject, session: Session) -> Cells:
    interpreter = session.interpreter

    def compute(record: StoredRecord, name: str | None) -> Cell:
        if name is VERDICT:
            return _verdict(record)
        features = interpreter.reading(record).features if name not in record else record
        if name not in features:
            array = session.dataset.shards[record.shard].table.arrays.get(name)
            lost = array is not None and record.row < (array.shape or (1,))[0] and record.findings
            return Cell("damaged" if lost else "")
        summary = interpreter.summary(record, name)
        text = printable(summary.text[:_CELL_CHARACTERS])
        value = record.readable([name])[0].get(name, []) if name in record else features[name]
        shape = (len(value),) if isinstance(value, list | Steps) else value.shape
        return Cell(text, "", summary.picture, summary.numeric, _spark_line(summary.spark), shape)

    loader = Loader(parent, session.records, compute, cell_size, 16 * MIB)
    _forget_when_stale(loader, session)
    return loader


def thumbnail_loader(parent: QObject, session: Session, budget: int) -> Thumbnails:
    interpreter = session.interpreter

    def compute(record: StoredRecord, wanted: Wanted) -> QImage:
        if wanted.feature not in interpreter.reading(record).features:
            return QImage()
        pixels = interpreter.thumbnail(record, wanted.feature, wanted.size, wanted.overlays)
        return QImage() if pixels is None or not pixels.size else _as_image(pixels, wanted)

    def size_of(image: QImage) -> int:
        return 200 + image.sizeInBytes()

    loader = Loader(parent, session.records, compute, size_of, budget, min(usable_cores(), 4))
    session.classes_sought.connect(loader.clear)
    _forget_when_stale(loader, session)
    return loader


def _forget_when_stale(loader: Cells | Thumbnails, session: Session) -> None:
    session.choices_changed.connect(loader.clear)
    session.verdicts_changed.connect(loader.clear)


def _verdict(record: StoredRecord) -> Cell:
    if record.findings:
        message = "\n".join(printable(finding.message) for finding in record.findings)
        place = "" if record.offset is None else f" at byte {record.offset:,}"
        spares = record.payload is None and len(record) > 0
        return Cell(f"{kind_title(record.findings[0].kind)}{place}", message, spares=spares)
    if record.error:
        return Cell(kind_title("payload"), printable(record.error))
    return Cell()


def _spark_line(values: NumpyArray | None) -> QPolygonF | None:
    if values is None or np.count_nonzero(finite := np.isfinite(values)) < 2:
        return None
    across, kept = np.linspace(0, 1, len(values))[finite], values[finite].astype(float) / 2
    spread = np.ptp(kept)  # of halves, which cannot overflow
    down = (kept.max() - kept) / spread if spread else np.full(len(kept), 0.5)
    return QPolygonF(list(map(QPointF, across.tolist(), down.tolist())))


def _as_image(pixels: NumpyArray, wanted: Wanted) -> QImage:
    pixels = np.ascontiguousarray(pixels)
    height, width = pixels.shape[:2]
    borrowed = QImage(pixels.data, width, height, 4 * width, QImage.Format.Format_RGBA8888)
    image = borrowed.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied)
    longest = max(width, height)
    if longest >= wanted.size or not wanted.enlarge:
        return image
    # Tiny pictures keep their square pixels.
    modes = Qt.TransformationMode
    mode = modes.FastTransformation if 2 * longest <= wanted.size else modes.SmoothTransformation
    sides = (max(side * wanted.size // longest, 1) for side in (width, height))
    return image.scaled(next(sides), next(sides), Qt.AspectRatioMode.IgnoreAspectRatio, mode)
