"""What S3 and Google Cloud need beyond fsspec's common calls.

A read gives its bytes, and whether they are proven to be `of` one version. `cat_file` does not
tell, so each of its reads would take a second request.
"""

import inspect
import logging
from types import MethodType
from typing import Any


async def read_from_s3(system: Any, path: str, start: int, end: int, of: str) -> tuple[bytes, bool]:
    bucket, key, _ = system.split_path(path)
    span = f"bytes={start}-{end - 1}"
    answer = await system._call_s3(
        "get_object", Bucket=bucket, Key=key, Range=span, **system.req_kw
    )
    try:
        return await answer["Body"].read(), answer.get("ETag") == of
    finally:
        answer["Body"].close()


async def read_from_google(
    system: Any, path: str, start: int, end: int, of: str
) -> tuple[bytes, bool]:
    # Older releases of gcsfs pass over a generation in silence.
    pinned = of.isdigit() and "generation" in inspect.signature(system.url).parameters
    version = {"generation": of} if pinned else {}
    return await system._cat_file(path, start=start, end=end, **version), pinned


def google_refusal(error: Exception) -> PermissionError | None:
    """gcsfs raises a plain OSError for 403."""
    if type(error) is OSError and str(error).startswith("Forbidden"):
        return PermissionError(str(error).partition("\n")[2] or "403 Forbidden")
    return None


def stop_retrying_refusals(system: Any) -> None:
    """gcsfs tries a lapsed login for half a minute, and has no setting against that."""
    from gcsfs.retry import HttpError, retry_request

    once = inspect.unwrap(type(system)._request)

    async def request(*arguments: Any, **options: Any) -> Any:
        try:
            return await once(*arguments, **options)
        except Exception as error:
            lapsed = type(error).__name__ == "NonRetryableError"  # which older releases lack
            if lapsed or (isinstance(error, HttpError) and error.code == 401):
                raise PermissionError(str(error)) from None
            raise

    system._request = MethodType(retry_request(request, retries=3), system)
    # It logs a traceback for each failure, which Python prints if there is no handler.
    if not (log := logging.getLogger("gcsfs")).handlers:
        log.addHandler(logging.NullHandler())
