"""One column of a table against another."""

import numpy as np
import pyqtgraph as pg

from viewer.core.values import NumpyArray
from viewer.ui.widgets.chart import Chart
from viewer.ui.widgets.series import curve_colour, drawable, span_of

_MOST_DOTS, _DOTTED_LINES, _COLOURS = 2000, 200, 8


class PairChart(Chart):
    def show_points(
        self, x: str, y: str, points: tuple[NumpyArray, NumpyArray, NumpyArray] | None
    ) -> None:
        """A dot for each row, or a line for each row that holds a list."""
        self.begin(x, y)
        self.box.setMouseEnabled(x=True, y=True)
        if points is None or not len(points[0]):
            self.frame((0, 1), (0, 1), None)
            self.say("These columns have no values that pair up.")
            return
        xs, ys, rows = drawable(points[0]), drawable(points[1]), points[2]
        finite = np.isfinite(xs) & np.isfinite(ys)
        if (rows[1:] == rows[:-1]).any():
            for number in range(_COLOURS):
                own = finite & (rows % _COLOURS == number)
                joined = np.append(rows[own][1:] == rows[own][:-1], False)
                if own.any():
                    dots = {"symbol": "o" if len(xs) <= _DOTTED_LINES else None, "symbolSize": 5}
                    curve = self.add_curve(curve_colour(number))
                    curve.setData(xs[own], ys[own], connect=joined, **dots)
        elif len(xs) > _MOST_DOTS:  # a symbol costs far more than a short stroke
            pen = pg.mkPen(curve_colour(0), width=2)
            pen.setCapStyle(pg.QtCore.Qt.PenCapStyle.SquareCap)
            across = np.repeat(xs[finite], 2) + np.resize(
                [0, np.ptp(span_of(xs)) / 2000], 2 * finite.sum()
            )
            curve = self.add_curve(curve_colour(0))
            curve.setData(across, np.repeat(ys[finite], 2), connect="pairs", pen=pen, symbol=None)
        else:
            curve = self.add_curve(curve_colour(0))
            curve.setData(xs[finite], ys[finite], pen=None, symbol="o", symbolSize=6)
        self.frame(span_of(xs), span_of(ys), (x, y), 0.06)
