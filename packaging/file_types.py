"""What a Mac's application bundle says of itself. Its file types are those of the MIME file."""

import re
from pathlib import Path
from xml.etree import ElementTree

MIME_FILE = Path(__file__).parent / "desktop" / "recordscope.xml"


def file_types() -> list[tuple[str, str, list[str]]]:
    """Each MIME type, with its title and its plain extensions, which are all that Finder knows."""
    found = []
    for kind in ElementTree.parse(MIME_FILE).getroot():
        patterns = [one.attrib["pattern"] for one in kind.findall("{*}glob")]
        extensions = [one[2:] for one in patterns if re.fullmatch(r"\*\.[\w-]+", one)]
        found.append((kind.attrib["type"], kind.findtext("{*}comment", ""), extensions))
    return found


def document_types() -> list[dict[str, object]]:
    """By extension, since these formats have no type identifiers that all applications share."""
    opened: list[dict[str, object]] = [
        {"CFBundleTypeName": title, "CFBundleTypeExtensions": ends, "LSHandlerRank": "Default"}
        for _, title, ends in file_types()
        if ends
    ]
    # Content tells the format, so Open With and the Dock take any file or folder.
    others = {
        "CFBundleTypeName": "Dataset",
        "LSItemContentTypes": ["public.data", "public.folder"],
        "LSHandlerRank": "Alternate",
    }
    return [one | {"CFBundleTypeRole": "Viewer"} for one in [*opened, others]]
