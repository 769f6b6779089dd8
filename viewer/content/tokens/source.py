"""Finds the file of a tokenizer that the user named. Only this module may use the network."""

import os
import re
from contextlib import suppress
from difflib import get_close_matches

from viewer.core.cancel import check_cancelled
from viewer.core.errors import UnsupportedError, UsageError, explain
from viewer.core.extras import TOKENS

HUB = "hf://"
FILE_NAMES = (
    "tokenizer.json",
    "tokenizer.model",
    "spiece.model",
    "sentencepiece.bpe.model",
    "vocab.txt",
)
_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?", re.ASCII)
_FILE_ENDING = re.compile(r"\.[A-Za-z]+$")
# The families of models that the hub knows without an owner.
_OWNERLESS = re.compile(
    r"(distil)?gpt2(-(medium|large|xl))?|openai-gpt|t5-(small|base|large|3b|11b)"
    r"|((distil|al|camem)?bert|(distil|xlm-)?roberta|xlnet)-(base|large)"
    r"(-(multilingual|german|chinese|cased|uncased|v[12]))*"
)
_USUAL_FOLDER = re.compile(
    r"(?i)(my[-_]?)?(assets|cache|data(sets?)?|models?|out(puts?)?|results|runs|tmp|vocabs?"
    r"|tokeni[sz]ers?|spiece|(checkpoint|ckpt)s?([-_]?\d+)?)"
)
_LACKING = f"has none of {', '.join(FILE_NAMES)}"
_PATIENCE = 10  # seconds


def lasting_source(given: str) -> str:
    """An absolute path, or a name after `HUB`: it means the same in any working folder."""
    if given.startswith(HUB):
        return given
    path = os.path.expanduser(given)
    if os.path.lexists(path):
        return os.path.abspath(path)
    if not _NAME.fullmatch(given) or given.lower().endswith((".json", ".model", ".txt")):
        raise UsageError(f"The tokenizer {given} does not exist." if given else "Name a tokenizer.")
    if not _plainly_a_name(given):
        raise UsageError(
            f"The tokenizer {given} does not exist. If it is a name on the Hugging Face Hub, "
            f"write {HUB}{given}."
        )
    return HUB + given


def _plainly_a_name(given: str) -> bool:
    """A mistyped path must not be sent to anyone, so in doubt it is no name."""
    owner, slash, model = given.partition("/")
    if not slash:
        return bool(_OWNERLESS.fullmatch(given))
    usual = any(map(_USUAL_FOLDER.fullmatch, (owner, model)))
    return not (usual or _FILE_ENDING.search(model) or _near_a_folder(owner))


def _near_a_folder(name: str) -> bool:
    with suppress(OSError):
        folders = [one.name.lower() for one in os.scandir() if one.is_dir()]
        return bool(get_close_matches(name.lower(), folders, 1, 0.8))
    return False


def file_of(source: str, download: bool) -> str:
    """Of a `lasting_source`. What was downloaded once is not asked for again."""
    if source.startswith(HUB):
        return _from_hub(source.removeprefix(HUB), download)
    if not os.path.isdir(source):
        return source
    for name in FILE_NAMES:
        if os.path.isfile(path := os.path.join(source, name)):
            return path
    raise UsageError(f"The folder {source} {_LACKING}.")


def _from_hub(name: str, download: bool) -> str:
    if not _NAME.fullmatch(name):
        raise UsageError(f"{name} is no name on the hub. One looks like openai-community/gpt2.")
    try:
        from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache
    except ImportError:
        raise UnsupportedError(TOKENS.needed_for("A tokenizer")) from None
    try:
        for file in FILE_NAMES:
            if isinstance(path := try_to_load_from_cache(name, file), str):
                return path
        for file in FILE_NAMES if download else ():
            check_cancelled()
            with suppress(errors.RemoteEntryNotFoundError):
                return hf_hub_download(name, file, etag_timeout=_PATIENCE)
    except errors.GatedRepoError:
        raise UsageError(f"{name} is gated: accept its terms, and run hf auth login.") from None
    except errors.RepositoryNotFoundError:
        raise UsageError(
            f"{name} is no file here, and no model that you can read on the Hugging Face Hub."
        ) from None
    except (OSError, ValueError, errors.HTTPError) as error:  # type: ignore[attr-defined]
        raise UsageError(
            f"{name} is no file here, and the Hugging Face Hub did not give it ({explain(error)})."
        ) from None
    raise UsageError(f"{name} {_LACKING}." if download else f"{name} is not downloaded.")
