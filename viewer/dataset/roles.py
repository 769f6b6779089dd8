"""What a feature is for, as far as its name or a sidecar tells. No other module guesses that."""

import re
from collections.abc import Iterable
from enum import Flag, auto
from functools import lru_cache

_NAME_END = 200  # characters looked at


class Role(Flag):
    """A name may suggest several. They are hints: what a value is goes by its bytes."""

    NONE = 0
    PICTURE = auto()
    MAIN_PICTURE = auto()  # the one that `width`, `height` and `format` beside it describe
    IMAGE_FILE = auto()  # a member of an archive, by its ending
    MASK = auto()
    MEASUREMENT = auto()  # a picture of numbers, such as depth, which no mask should tint
    SOUND = auto()
    SAMPLE_RATE = auto()
    MEDIA_FILE = auto()  # a member of an archive, by its ending
    LABEL = auto()
    CLASS_NAME = auto()
    CAPTION = auto()
    FILE_NAME = auto()
    PER_OBJECT = auto()
    PER_TRACK = auto()
    ON_PICTURE = auto()  # coordinates in a picture; a bare `xmin` may be that of a map
    ASIDE = auto()  # says little at a glance
    BOOKKEEPING = auto()  # about how another feature is stored
    PROSE = auto()
    MOTION = auto()  # what an agent does, or how it stands
    POINTS = auto()  # in space
    VOLUME = auto()
    TOKENS = auto()
    BESIDE_TOKENS = auto()  # whole numbers that describe tokens, or count something


_WORDS = {
    Role.PICTURE: r"ima?g|rgb|frame|photo|video",
    Role.MAIN_PICTURE: r"(^|/)(encoded|image|image_raw|img)$",
    Role.IMAGE_FILE: r"(^|\.)(jpe?g|png|gif|bmp|webp|tiff?)$",
    Role.MASK: r"^(?!.*masked).*(mask|segment|(^|[/_.])(seg|anno\w*|labels?|gt)($|[/_.]))",
    Role.MEASUREMENT: r"depth|disparity|flow|normals",
    Role.SOUND: r"audio|wav|speech|sound|samples|pcm",
    Role.SAMPLE_RATE: r"sampl(e|ing)_?rate(_hz|_hertz)?$|(^|[/_.])sr$|(^|/)(rate|fs)$",
    Role.MEDIA_FILE: r"(^|\.)(wav|flac|ogg|opus|mp3|m4a|mp4|mov|webm|mkv)$",
    Role.LABEL: r"(^|[/_.\-])(labels?|class(es)?|cls|category|categories|targets?)"
    r"([/_.\-]?(ids?|index|idx|train|test|val|valid|values))?$|^y(_(train|test|val\w*))?$",
    Role.CLASS_NAME: r"(^|/)(class/text|label_?(text|name)|class_?name|synset)$",
    Role.CAPTION: r"(^|/)(caption|text|name|file_?name|id|language_instruction)$",
    Role.FILE_NAME: r"(^|/)(file_?name|__key__)$",
    Role.PER_OBJECT: r"object|instance|masks$",
    Role.PER_TRACK: r"(^|/)tracks?/",
    Role.ON_PICTURE: r"box|object",
    Role.ASIDE: r"^step$|_time$|depth|flow|thumb|indices|graph_def|(keys|shape|ids?|name|path)$",
    Role.BOOKKEEPING: r"(height|width|channels|format|colorspace|sha256|url|_key__)$|has_|ragged_"
    r"|^attrs/model_file$",
    Role.PROSE: r"caption|instruction|prompt|question|answer|sentence|transcript|te?xt$",
    Role.TOKENS: r"(input_(word_)?ids|tokens|token_?ids|piece_ids|tokenized\w*)(\.npy)?$",
    Role.BESIDE_TOKENS: r"(masks?|weights?|segment\w*|positions?|(position|type)_ids|lengths?"
    r"|shape|offsets?)$",
    Role.POINTS: r"(?<!key)(?<!key_)points|cloud|xyz|lidar|velodyne|vertices|(^|[/_.])(pts|pcd?)$",
    Role.VOLUME: r"volume|voxel|(^|[/_.])(vol|ct|mri?|scan|t1|t2|flair)($|[/_.])",
    Role.MOTION: r"action|state|proprio|joint|pose|q(pos|vel)$",
}
_SPLIT_WORD = re.compile(
    r"(?:(?<![A-Za-z])|(?<=^[xyXY])|(?=[A-Z][a-z]))"
    r"(?i:train(ing)?|test(ing)?|val(id(ation)?)?|dev|eval)(?=[xy]$|[^a-z]|$)"
)
_DECLARED = {"image": Role.PICTURE, "mask": Role.MASK, "label": Role.LABEL, "box": Role.ON_PICTURE}


@lru_cache(maxsize=1 << 15)
def role_of(name: str, declared: str = "") -> Role:
    """`declared` is the role in the feature's spec, if a sidecar gives one."""
    role = _DECLARED.get(declared, Role.NONE)
    for one, words in _WORDS.items():
        if re.search(words, name[-_NAME_END:], re.I):
            role |= one
    return role


def label_twin(pictured: str) -> str:
    """What the labels of a feature of pictures are likely called, in lower case."""
    return re.sub(r"images?|data|features", "labels", re.sub(r"^x(?![a-z])", "y", pictured.lower()))


def is_training(split: str) -> bool:
    """Whether a split's name says that models learn from it."""
    return bool(re.search(r"(?<![a-z])train", split, re.I))


def split_in(name: str) -> str | None:
    """The split that an array's name tells: `train` for `x_train`."""
    found = _SPLIT_WORD.search(name)
    return found[0] if found else None


def split_twins(name: str, names: Iterable[str]) -> tuple[str, ...]:
    """The arrays that hold the same as this one, each for a split, training first. Or none."""
    rest = _SPLIT_WORD.sub("*", name, 1)
    twins = [one for one in names if split_in(one) and _SPLIT_WORD.sub("*", one, 1) == rest]
    twins.sort(key=lambda one: (not is_training(split_in(one) or ""), one))
    return tuple(twins) if len(twins) > 1 and name in twins else ()
