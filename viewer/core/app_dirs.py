"""The folders that Recordscope may write to."""

from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    return platformdirs.user_cache_path("recordscope", appauthor=False)


def config_folder() -> Path:
    return platformdirs.user_config_path("recordscope", appauthor=False)


def data_folder() -> Path:
    """For what users made, and cannot be made again."""
    return platformdirs.user_data_path("recordscope", appauthor=False)
