"""Faults that explain all of a file's damage, and are reported in place of their symptoms."""

from viewer.core.findings import Finding

RETURNS_ADDED = Finding(
    "framing",
    "This file was copied or written in text mode, which turned its line ends (LF) into CR LF and "
    "shifted what follows each. Copy it again in binary mode, or let Repair undo that (--restore).",
)
RETURNS_DROPPED = Finding(
    "framing",
    "This file was copied in text mode, which took its bytes CR LF for line ends and dropped each "
    "CR. Copy it again in binary mode; Repair (--restore) puts back those that checksums prove.",
)
RETURNS_LIKELY_DROPPED = Finding(
    "framing",
    "The data is a few bytes short and nowhere holds CR LF, though such data would. Most likely a "
    "copy in text mode dropped those CRs, which shifts the values after each. Copy it again in "
    "binary mode.",
)
DECODED_AS_TEXT = Finding(
    "framing",
    "This file was read as UTF-8 text and saved again, as by response.text or an editor: each byte "
    "that was no text became the character U+FFFD. That cannot be undone. Copy it again as bytes.",
)
TWO_WRITERS = Finding(
    "framing",
    "Again and again a record breaks off and the middle of another follows. Most likely two "
    "writers had this file open at once, and their output is interleaved. Give each process a "
    "file of its own and write it again, or repair this one to keep the whole records.",
)
CAUSES = (RETURNS_ADDED, RETURNS_DROPPED, TWO_WRITERS)
