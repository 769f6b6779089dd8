"""Earth Engine's mixer file, which says how large the patches of an export are."""

import json
from contextlib import suppress
from heapq import nsmallest

from viewer.core.errors import DecodeError, ReadError, explain
from viewer.dataset.discovery.folder_listing import Folders, read_sidecar
from viewer.storage.paths import Entry, NetworkError, is_url

# A folder may hold a JSON file for each of a million samples.
_TRIED, _TRIED_REMOTELY, _MOST_BYTES = 32, 4, 1 << 16
_OF_OTHERS = ("dataset_info.json", "features.json", "labels.txt")


def find_mixers(folders: Folders, folder: str) -> list[Entry]:
    """By their content. One with the usual name is taken anyway, so that its fault is told."""
    names = (name for name in folders.cheap_names(folder) if _may_be_mixer(name))
    likeliest = nsmallest(
        _TRIED_REMOTELY if is_url(folder) else _TRIED,
        names,
        key=lambda name: ("mixer" not in name, not name.endswith(".json"), name),
    )
    entries = ((name, folders.find(folder, name)) for name in likeliest)
    return [one for name, one in entries if one and (name.endswith("mixer.json") or _is_mixer(one))]


def _may_be_mixer(name: str) -> bool:
    if name.startswith(".") or name.endswith(_OF_OTHERS):
        return False
    return "mixer" in name or ".json" in name or name.endswith(".txt") or name.isalpha()


def _is_mixer(entry: Entry) -> bool:
    try:
        data = read_sidecar(entry, _MOST_BYTES)
    except NetworkError:
        raise
    except (ReadError, DecodeError):
        return False
    with suppress(ValueError, RecursionError):
        parsed = json.loads(data)
        return isinstance(parsed, dict) and "patchDimensions" in parsed
    return False


def parse_patch_shapes(data: bytes) -> list[tuple[int, int]]:
    try:
        mixer = json.loads(data)
        width, height = map(int, mixer["patchDimensions"])
        more_width, more_height = map(int, mixer.get("kernelDimensions") or (0, 0))
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
        raise DecodeError(explain(error)) from error
    # A kernel adds a margin of half its size, rounded down, on each side.
    return [(height, width), (height + more_height // 2 * 2, width + more_width // 2 * 2)]
