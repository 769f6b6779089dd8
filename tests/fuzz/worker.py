"""Fuzzes one target: `worker TARGET KERNEL_FOLDER CORPUS LIBFUZZER_FLAG…`.

The interpreted kernels give the coverage that guides it, and each call also goes to the kernel
compiled with AddressSanitizer.
"""

import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["viewer"], enable_loader_override=False):
    from tests.fuzz import seeds, targets
    from tests.support import kernels
    from viewer.core.plugins import registry
    from viewer.formats.common import index_text, resync
    from viewer.formats.protobuf import example_columns
    from viewer.formats.recordio import container
    from viewer.formats.tfrecord import container as tfrecord

    registry.file_formats(), registry.payloads()


def main(name, kernel_folder, corpus, *flags):
    for user in (tfrecord, container, index_text, resync, example_columns):
        assert not user.kernel.COMPILED
        (built,) = Path(kernel_folder).glob(f"{user.kernel.__name__.replace('.', '/')}.*.so")
        user.kernel = kernels.Twins(kernels.load(built), user.kernel)
    # Small tables are quick to copy, and make the kernel meet their ends.
    example_columns._FIRST_ENTRIES = example_columns._FIRST_VALUES = 2
    for number, seed in enumerate(getattr(seeds, name)()):
        Path(corpus, f"seed-{number}").write_bytes(seed)
    atheris.Setup([sys.argv[0], corpus, *flags], targets.TARGETS[name])
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
