"""The title of the Problems panel. It never claims more than was checked."""

from viewer.core.formatting import counted
from viewer.dataset.dataset import ShardSet
from viewer.tasks.check.catalogue import Catalogue
from viewer.ui.problems.deep_check import DeepRun


def verdict(dataset: ShardSet, catalogue: Catalogue, deep: DeepRun) -> tuple[str, str]:
    """An icon's name, and the words beside it."""
    errors, warnings = catalogue.count("error"), catalogue.count("warning")
    unread, unfinished = (
        len(dataset.errors),
        not dataset.done or deep.working or deep.recalling.busy,
    )
    counts = [counted(errors, "error")] * bool(errors)
    counts += [counted(warnings, "warning")] * bool(warnings)
    counts += [f"{counted(unread, 'file')} could not be read"] * bool(unread)
    title = ", ".join(counts) or "No problems"
    if unfinished:
        title += " so far"
    elif deep.progress is not None and not deep.finished:
        title += f"; deep check stopped at {deep.progress:.0%}"
    elif deep.finished and not counts:
        title += " after a deep check"
    elif not counts:
        title = "No damage found" if dataset.options.verify else "Checksums ignored"
    if dataset.skipped:
        title += f"; {counted(len(dataset.skipped), 'path')} not read"
    if counts:
        return "error" if errors or unread else "warning", title
    return "good" if dataset.options.verify and not unfinished else "info", title
