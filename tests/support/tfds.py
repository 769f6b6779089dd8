"""The nodes of a features.json, and ragged features as TFDS stores them."""


def tensor(*shape, **more):
    return {"tensor": {"dtype": "float32", "shape": {"dimensions": shape}, **more}}


def sequence(inner, length=-1):
    return {"sequence": {"feature": inner, "length": str(length)}}


def group(**children):
    return {"featuresDict": {"features": children}}


def ragged(name, values, *levels):
    lengths = {f"{name}/ragged_row_lengths_{n}": one for n, one in enumerate(levels)}
    return {f"{name}/ragged_flat_values": values, **lengths}
