"""What is installed, for `recordscope plugins` and for the window's list."""

from dataclasses import dataclass

from viewer.core.extras import EXTRAS
from viewer.core.plugins import registry
from viewer.core.plugins.contracts import title_of

_KINDS = {
    registry.CONTAINERS: "container",
    registry.ARRAYS: "array format",
    registry.TABLES: "table format",
    registry.PAYLOADS: "payload",
    registry.PANES: "pane",
}


@dataclass(frozen=True, slots=True)
class ListedPlugin:
    """A plugin or an extra. `status` is "ok", or says what is the matter."""

    kind: str
    name: str
    title: str
    package: str
    status: str
    failed: bool = False


def inventory() -> list[ListedPlugin]:
    """It imports every plugin but the panes, which need Qt: the window loads those itself."""
    registry.file_formats()
    registry.payloads()
    tried = {one.entry: one for one in registry.loaded()}
    items = []
    for entry in sorted(registry.declared(), key=lambda one: registry.GROUPS.index(one.group)):
        one = tried.get(entry)
        items.append(
            ListedPlugin(
                _KINDS[entry.group],
                one.plugin.name if one and one.plugin else entry.name,
                title_of(one.plugin) if one and one.plugin else "",
                f"{entry.dist.name} {entry.dist.version}" if entry.dist else "",
                (one.error or "ok") if one else "loads with the preview",
                failed=bool(one and one.error),
            )
        )
    for extra in EXTRAS:
        status = "ok" if extra.installed else f"not installed. {extra.advice}"
        items.append(ListedPlugin("extra", extra.name, extra.purpose, "", status))
    return items
