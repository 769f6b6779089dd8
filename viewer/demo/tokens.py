"""Questions and answers as a language model trains on them: token ids, padding and labels."""

import numpy as np

from viewer.core.values import Value
from viewer.demo.scenes import CLASSES, SKIES

_LENGTH = 96
_IGNORED = -100  # the label of a token that does not count towards the loss
_COUNTS = ("two", "three", "four", "five")
_PLACES = ("lake", "hills", "village", "shore")
_STORY = "at {hour} we walked to the {place} and saw {count} {thing} ##s ."
_QUESTION = "how many {thing} ##s did we see ?"
_ANSWER = "we saw {count} {thing} ##s at {hour} ."

_SPELLED = {word for word in f"{_STORY} {_QUESTION} {_ANSWER}".split() if word[0] != "{"}
# In the order of BERT's: the ids of words are larger than those that look like classes.
VOCABULARY = (
    "[PAD]",
    *(f"[unused{number}]" for number in range(99)),
    *("[UNK]", "[CLS]", "[SEP]", "[MASK]"),
    *(f"[unused{number}]" for number in range(99, 995)),
    *sorted(_SPELLED | {*CLASSES, *SKIES, *_COUNTS, *_PLACES}),
)


def token_record(random: np.random.Generator) -> dict[str, Value]:
    stories = [
        {
            "hour": random.choice(list(SKIES)),
            "place": random.choice(_PLACES),
            "count": random.choice(_COUNTS),
            "thing": thing,
        }
        for thing in random.choice(CLASSES, random.integers(2, 5), replace=False)
    ]
    asked = stories[random.integers(len(stories))]
    told = " ".join(_STORY.format(**story) for story in stories)
    prompt = _ids(f"[CLS] {told} {_QUESTION.format(**asked)} [SEP]")
    answer = _ids(f"{_ANSWER.format(**asked)} [SEP]")
    padding = _LENGTH - len(prompt) - len(answer)
    return {
        "input_ids": np.array(prompt + answer + [0] * padding),
        "attention_mask": np.array([1] * (_LENGTH - padding) + [0] * padding),
        "labels": np.array([_IGNORED] * len(prompt) + answer + [_IGNORED] * padding),
    }


def _ids(text: str) -> list[int]:
    return [VOCABULARY.index(word) for word in text.split()]
