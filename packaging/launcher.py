"""The entry point of the self-contained application."""

import multiprocessing
import os
import sys

# The bundled OpenSSL looks for certificates only where its builder's system keeps them.
CERTIFICATES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
)

if __name__ == "__main__":
    multiprocessing.freeze_support()  # a worker process is this same program, started again
    for bundle in filter(os.path.exists, CERTIFICATES):
        os.environ.setdefault("SSL_CERT_FILE", bundle)

    from viewer.__main__ import main

    sys.exit(main())
