"""Coverage-guided fuzzing, outside CI: `python -m tests.fuzz`.

A target takes bytes and raises if the product does anything but read them or refuse them with
one of its own errors. Inputs worth keeping, such as any that made one raise, lie in inputs/ under
names that start with their target's, and are replayed by tests/test_fuzz_targets.py.
"""
