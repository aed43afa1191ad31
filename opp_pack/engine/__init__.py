"""The installer. It travels inside every .run file, so it needs only the standard library of Python 3.7."""

__version__ = "0.2.0.dev0"
