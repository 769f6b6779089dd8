"""The menus of a right click. Panels add to them through the window's signals."""

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QMenu

from viewer.dataset.shard import Shard

if TYPE_CHECKING:
    from viewer.ui.app.window import Window


def cell_menu(window: "Window", key: int, feature: str | None) -> QMenu:
    menu = window.new_menu()
    window.cell_menu_requested.emit(menu, key, feature)
    menu.addSeparator()
    menu.addAction(window.menus.copy_records)
    if feature is not None:
        _add_feature_actions(window, menu, feature)
    return menu


def feature_menu(window: "Window", feature: str) -> QMenu:
    menu = window.new_menu()
    window.feature_menu_requested.emit(menu, feature)
    menu.addSeparator()
    _add_feature_actions(window, menu, feature)
    return menu


def shard_menu(window: "Window", shards: list[Shard]) -> QMenu:
    menu, paths = window.new_menu(), [entry.path for one in shards for entry in one.spec.entries]
    shown = "\n".join(shard.path for shard in shards)
    menu.addAction("Open Alone", lambda: window.opener.open_paths(paths))
    menu.addAction("Copy Path", lambda: window.menus.copier.copy_text(shown, "the path"))
    return menu


def _add_feature_actions(window: "Window", menu: QMenu, name: str) -> None:
    browser = window.browser
    if browser is None:
        return

    def picture() -> None:
        window.menus.gallery.trigger()
        if browser.gallery_bar:
            browser.gallery_bar.picture(name)

    columns, shown = browser.columns, name in browser.columns.names
    menu.addAction("Copy Feature Name", lambda: window.menus.copier.copy_text(name, "the name"))
    menu.addSeparator()
    if browser.view is not browser.gallery or name != browser.gallery.pictured:
        menu.addAction("Show in Gallery", picture)
    if browser.view is not browser.table:
        return
    menu.addAction(
        "Hide Column" if shown else "Show Column", lambda: columns.choose({name: not shown})
    )
    only = dict.fromkeys(columns.every, False) | {name: True}
    menu.addAction("Hide Other Columns", lambda: columns.choose(only))
    menu.addAction(window.menus.usual_columns)
