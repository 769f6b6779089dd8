"""`python -m viewer.demo` writes the demo if need be, and prints its folder."""

from viewer.demo.writer import demo_folder

print(demo_folder())
