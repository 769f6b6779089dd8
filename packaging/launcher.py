"""The entry point of the self-contained application."""

import ctypes
import io
import multiprocessing
import os
import sys
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout

# The bundled OpenSSL looks for certificates only where its builder's system keeps them.
CERTIFICATES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
)
_ERROR_SIGN = 0x10


def run_without_console(main: Callable[[], int]) -> int:
    """Windows gives a windowed program no streams, so a box says why it failed."""
    said = io.StringIO()
    with open(os.devnull, "w") as nowhere, redirect_stdout(nowhere), redirect_stderr(said):
        try:
            status = main()
        except SystemExit as stop:  # a wrong argument
            status = int(stop.code or 0)
    if status and said.getvalue():
        ctypes.windll.user32.MessageBoxW(None, said.getvalue()[-2000:], "Recordscope", _ERROR_SIGN)
    return status


if __name__ == "__main__":
    multiprocessing.freeze_support()  # a worker process is this same program, started again
    for bundle in filter(os.path.exists, CERTIFICATES):
        os.environ.setdefault("SSL_CERT_FILE", bundle)

    from viewer.__main__ import main

    sys.exit(run_without_console(main) if os.name == "nt" and sys.stderr is None else main())
