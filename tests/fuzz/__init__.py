"""Coverage-guided fuzzing, outside CI: `python -m tests.fuzz`.

A target takes bytes and raises if the product does anything but read them or refuse them with
one of its own errors. Inputs that once made one raise are kept in crashes/, and replayed by
tests/test_fuzz_targets.py.
"""
