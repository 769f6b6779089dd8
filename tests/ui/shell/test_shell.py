from collections import Counter

import numpy as np
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtTest import QTest

from tests.support.window import action, all_numbers, go_to, near, pixels, profiling, settle
from viewer.ui.app import catalogue
from viewer.ui.session.badges import Badge
from viewer.ui.shell.palette import CommandPalette, menu_actions
from viewer.ui.widgets import theme


def test_every_handler_exists_and_no_key_is_taken_twice(open_window, towns):
    window = open_window(towns)
    items = [item for groups in catalogue.MENUS.values() for group in groups for item in group]
    hooks = [*catalogue.COLUMN_MENU, *catalogue.ROW_MENU, *catalogue.FILE_MENU, *catalogue.DROPS]
    assert all(callable(window.resolve(one)) for one in [*hooks, *(one.handler for one in items)])
    assert len({item.name for item in items}) == len(items)
    actions = [one for _, one in menu_actions(window.menuBar())]
    keys = Counter(key.toString() for one in actions for key in one.shortcuts())
    assert set(keys.values()) == {1} and "" not in keys


def test_the_palette_finds_and_runs_actions_of_any_menu(open_window, towns):
    window = open_window(towns)
    for typed in ("gall", "theme dark"):
        action(window, "Find a Command").trigger()
        palette = window.findChild(CommandPalette)
        assert palette.list.topLevelItemCount() > len(window.menus.actions)
        QTest.keyClicks(palette.field, typed)
        QTest.keyClick(palette.field, Qt.Key.Key_Return)
        settle(window)
    assert window.browser.view is window.browser.gallery and theme.is_dark()


def test_a_badge_shows_on_its_row_its_tile_and_the_strip(open_window, coloured):
    window = open_window(coloured(numbers=range(8)))
    browser, colour = window.browser, theme.colour("warning")
    window.session.badges.put("x", Badge((np.array([2]), np.array([3])), "warning", "warning"))
    settle(window)
    assert near(pixels(browser.strip), colour).any(axis=1).mean() > 0.1
    for name in ("Table", "Gallery"):
        action(window, name).trigger()
        settle(window)
        view = browser.view
        drawn = [pixels(view.viewport(), view.row_rect(position)) for position in (2, 5)]
        amber = [((one[..., 0] > 180) & (one[..., 1] > 110) & (one[..., 2] < 70)) for one in drawn]
        assert amber[0].sum() > 20 and not amber[1].any()


def test_a_hook_may_take_dropped_files(open_window, towns, monkeypatch):
    window, taken = open_window(towns), []
    window.take = lambda paths: taken.extend(paths) or True
    monkeypatch.setattr(catalogue, "DROPS", [":take"])
    dropped = QMimeData()
    dropped.setUrls([QUrl.fromLocalFile("/data/losses.csv")])
    how = (Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier)
    window.dropEvent(QDropEvent(QPointF(9, 9), Qt.DropAction.CopyAction, dropped, *how))
    settle(window)
    assert taken == ["/data/losses.csv"] and not window.notices.texts


def test_the_keyboard_reaches_the_bars_of_the_profile(open_window, towns):
    window = open_window(towns, "--feature", "label")
    QTest.keyClick(window.windowHandle(), Qt.Key.Key_I, Qt.KeyboardModifier.ControlModifier)
    for key in (Qt.Key.Key_Down, Qt.Key.Key_Return):
        QTest.keyClick(window.windowHandle(), key)
    settle(window)
    assert profiling(window).panel.isVisible() and all_numbers(window) == list(range(0, 60, 4))


def test_resizing_tiles_keeps_the_current_one_in_sight(open_window, coloured):
    window = open_window(coloured(), "--gallery")
    go_to(window, "150")
    gallery = window.browser.gallery
    for size in (48, 300, 64, 400):
        window.browser.gallery_bar.sizes.setValue(size)
        assert gallery.viewport().rect().contains(gallery.tile_rect(150).center())
