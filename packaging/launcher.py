"""The entry point of the self-contained application."""

import multiprocessing
import sys

if __name__ == "__main__":
    multiprocessing.freeze_support()  # a worker process is this same program, started again

    from viewer.__main__ import main

    sys.exit(main())
