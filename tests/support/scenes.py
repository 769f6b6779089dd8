"""Pictures with boxes, each drawn in the colour of its class."""

import numpy as np

from tests.support import example, png

RED, BLUE = (220, 30, 30), (30, 30, 220)


def scene(number, names=("cat", "dog"), **more):
    """On grey, 200×100: a red square that grows with the number, and a blue one of 60."""
    side, picture = 10 + 4 * number, np.full((100, 200, 3), 128, np.uint8)
    picture[20 : 20 + side, 20 : 20 + side], picture[20:80, 120:180] = RED, BLUE
    features = {
        "image/encoded": png(picture),
        "image/object/bbox/xmin": [0.1, 0.6],
        "image/object/bbox/ymin": [0.2, 0.2],
        "image/object/bbox/xmax": [(20 + side) / 200, 0.9],
        "image/object/bbox/ymax": [(20 + side) / 100, 0.8],
        "image/object/class/text": list(names),
    }
    return example(features | more)
