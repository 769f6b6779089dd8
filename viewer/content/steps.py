"""Which values follow the step cursor."""

from viewer.content.arrays.slicing import default_axes
from viewer.content.model import IMAGE, Content
from viewer.core.values import Steps, Value

_CLIP_FROM = 5  # frames; a shorter first axis is more likely a batch


def step_count(content: Content, value: Value | None) -> int:
    """The steps or frames of one record's value, or 0 if it has none."""
    if (array := content.array) is not None:
        clip = array.ndim == 4 and array.shape[0] >= _CLIP_FROM
        clip = clip and default_axes(array.shape, array.dtype)[2] is not None
        return array.shape[0] if array.ndim and (content.stepped or clip) else 0
    if content.item_count:
        frames = content.kind == IMAGE and content.item_count > 1
        return content.item_count if content.stepped or frames else 0
    if isinstance(value, Steps):
        return len(value)
    return len(content.strings) if content.stepped else 0
