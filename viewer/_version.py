"""Apart from the package's front, which imports the modules that need this."""

__version__ = "1.1.0"
