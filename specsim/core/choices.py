"""The fixed choices of commands and functions. They are here so that `--help` loads little."""

from enum import StrEnum


class FigureFormat(StrEnum):
    PNG = "png"
    PDF = "pdf"
    SVG = "svg"


class Engine(StrEnum):
    AUTO = "auto"
    SIMPY = "simpy"
    COMPILED = "compiled"


class Style(StrEnum):
    WIDE = "wide"
    COLUMN = "column"


FIGURE_SUFFIXES = tuple(f".{each}" for each in FigureFormat)
