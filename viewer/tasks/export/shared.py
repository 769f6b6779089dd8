FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def spreadsheet_text(text: str) -> str:
    return f"'{text}" if text.startswith(FORMULA_STARTS) else text


def image_ending(name: str) -> str:
    return {"JPEG": "jpg", "TIFF": "tif"}.get(name, name.lower())
