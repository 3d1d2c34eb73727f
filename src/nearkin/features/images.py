"""A column of picture files to vectors that are compared by cosine."""

import io
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray
from PIL import Image, ImageOps

from nearkin.data import InMemory, spans
from nearkin.errors import CellError, InputError, one_of, whole_number
from nearkin.features.projection import (
    Floats,
    Projection,
    described,
    description_names,
    discriminant,
    grey,
    principal,
    unit,
)

Result = TypeVar("Result")

PROJECTIONS = ("pixels", "edges", "eigenfaces", "fisherfaces")
FORMATS = ("JPEG", "PNG", "PPM", "BMP", "GIF", "TIFF", "WEBP", "AVIF")  # not EPS, which Pillow hands to Ghostscript
LONGEST_SIDE = 48  # unless a size is given
THUMBNAIL_SIDE, THUMBNAIL_BYTES = 96, 8_000
MOST_PIXELS = 89_000_000
LEAST_TINT = 0.03  # a pixel whose channels differ by less is grey

_BLOCK_ROWS = 32


@dataclass(frozen=True)
class Pictures:
    """Settings for a column of picture files' bytes.

    `projection` is "pixels", "edges" (a fixed description by edges, shading and colour), or "eigenfaces" or
    "fisherfaces", which are learned on that description. The default is "fisherfaces" when the labels have two
    classes or more and one of them repeats, else "edges". `size` is a side or (width, height), in pixels.
    """

    projection: str | None = None
    size: int | tuple[int, int] | None = None

    def __post_init__(self) -> None:
        if self.projection is not None:
            one_of("projection", self.projection, PROJECTIONS)
        if self.size is not None:
            _sides(self.size)

    def fit(self, column: pl.Series, labels: NDArray[Any] | None = None) -> "PictureColumn":
        filled = column.is_not_null().to_numpy()
        if not filled.any():
            raise InputError(f"Column {column.name!r} holds no pictures; fill it, or ignore it.")
        classes = None if labels is None else np.unique(np.asarray(labels)[filled], return_inverse=True)[1]
        is_teachable = classes is not None and 1 < classes.max() + 1 < len(classes)
        method = self.projection or ("fisherfaces" if is_teachable else "edges")
        if method == "fisherfaces" and classes is None:
            raise InputError("Fisherfaces need a class for each picture; give a target, or leave the projection out.")
        size = _sides(self.size or _usual_side(column))
        is_learned = method in ("eigenfaces", "fisherfaces")

        def summary(thumbnails: list[Floats]) -> tuple[bool, Floats]:
            pixels = np.stack(thumbnails)
            is_tinted = bool(abs(np.diff(pixels)).max() > LEAST_TINT)
            return is_tinted, described(pixels, colour=True) if is_learned else np.empty(0)

        tints, blocks = zip(*_in_blocks(column, partial(_thumbnail, size), summary), strict=True)
        colour, projection = any(tints), None
        if is_learned:
            rows = np.vstack(blocks)[:, : len(description_names(colour))]
            projection = principal(rows) if method == "eigenfaces" or classes is None else discriminant(rows, classes)
        return PictureColumn(column.name, method, size, colour, projection)


@dataclass(frozen=True)
class PictureColumn:
    """Each picture at one size, described, projected and scaled to length 1. A gap is all 0."""

    name: str
    method: str
    size: tuple[int, int]  # width, height
    colour: bool
    projection: Projection | None

    @property
    def features(self) -> tuple[str, ...]:
        names: Iterable[str] = description_names(self.colour)
        if self.method == "pixels":
            channels = ("red", "green", "blue") if self.colour else ("grey",)
            places = product(range(self.size[1]), range(self.size[0]), channels)
            names = (f"{channel} at ({row + 1}, {column + 1})" for row, column, channel in places)
        elif self.method == "eigenfaces" and self.projection:
            names = (f"eigenface {number + 1}" for number in range(self.projection.axes.shape[1]))
        return tuple(f"{self.name}: {name}" for name in names)

    def encode(self, column: pl.Series) -> NDArray[np.float32]:
        vectors = np.zeros((len(column), len(self.features)), np.float32)
        if blocks := _in_blocks(column, partial(_thumbnail, self.size), self._vectors):
            vectors[column.is_not_null().to_numpy()] = np.vstack(blocks)
        return vectors

    def _vectors(self, thumbnails: list[Floats]) -> Floats:
        pixels = np.stack(thumbnails)
        if self.method == "pixels":
            rows = (pixels if self.colour else grey(pixels)).reshape(len(pixels), -1)
        else:
            rows = described(pixels, self.colour)
        return unit(self.projection.apply(rows) if self.projection else rows).astype(np.float32)


def _sides(size: Any) -> tuple[int, int]:
    width, height = size if isinstance(size, tuple | list) and len(size) == 2 else (size, size)
    return whole_number("size", width, least=2), whole_number("size", height, least=2)


def _usual_side(column: pl.Series) -> int:
    """The median picture's longer side, within limits. Only the files' headers are read."""
    sides = np.concatenate(_in_blocks(column, lambda image: max(image.size), np.array))
    return int(np.clip(np.median(sides), 2, LONGEST_SIDE))


def _in_blocks(
    column: pl.Series, read: Callable[[Image.Image], Any], summarise: Callable[[list[Any]], Result]
) -> list[Result]:
    """Read every picture, skipping gaps, and summarise each block of what was read, on threads."""
    rows = np.flatnonzero(column.is_not_null().to_numpy()).tolist()
    if not rows:
        return []
    if column.dtype != pl.Binary:
        raise InputError(f"Column {column.name!r} holds {column.dtype} values; give the bytes of picture files.")

    def cell(row: int) -> Any:
        Image.init()
        try:
            with Image.open(io.BytesIO(column[row]), formats=[name for name in FORMATS if name in Image.OPEN]) as image:
                return read(image)
        except (Image.DecompressionBombError, Image.DecompressionBombWarning):
            problem = f"is a picture of over {MOST_PIXELS:,} pixels; shrink it, or remove it."
        except Exception:  # a damaged file can make a decoder raise nearly anything
            problem = "is not a picture that can be read; save it again as PNG or JPEG, or remove it."
        raise CellError(row, f"of column {column.name!r} {problem}")

    blocks: InMemory[slice] = InMemory(spans(len(rows), _BLOCK_ROWS), "Reading pictures")
    return blocks.map(lambda span: summarise([cell(row) for row in rows[span]])).collect()


def _thumbnail(size: tuple[int, int], image: Image.Image) -> Floats:
    """The picture upright, over white and stretched to the size, as (height, width, 3) values from 0 to 1."""
    image.draft(None, (2 * max(size), 2 * max(size)))  # a JPEG can be decoded at as little as an eighth of its sides
    if image.width * image.height > MOST_PIXELS:
        raise Image.DecompressionBombError
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith(("I", "F")):  # grey in 16 or 32 bits, which Pillow's conversions would clip at 255
        values = np.asarray_chkfinite(image, np.float32)
        black, white = min(values.min(), 0), max(values.max(), 1 if image.mode == "F" else 65535)
        image, full = Image.fromarray((values - black) / (white - black)), 1
    else:
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        image, full = image if image.mode in ("L", "RGB") else image.convert("RGB"), 255
    pixels = np.asarray(image.resize(size, Image.Resampling.BILINEAR), np.float32) / full
    return np.broadcast_to(np.atleast_3d(pixels), (size[1], size[0], 3))


def thumbnails(column: pl.Series) -> pl.Series:
    """With each picture of many bytes made a small JPEG. Bytes that are no pictures stay as they are."""

    def small(image: Image.Image) -> bytes:
        scale = min(THUMBNAIL_SIDE / max(image.size), 1)
        is_turned = image.getexif().get(0x0112, 1) > 4
        width, height = (max(round(side * scale), 1) for side in (image.size[::-1] if is_turned else image.size))
        _from_array(_thumbnail((width, height), image)).save(file := io.BytesIO(), "JPEG", quality=85)
        return file.getvalue()

    large = (column.bin.size() > THUMBNAIL_BYTES).arg_true()
    try:
        files = [file for block in _in_blocks(column.gather(large), small, list) for file in block]
    except InputError:
        return column
    return column.clone().scatter(large, pl.Series(files, dtype=pl.Binary)) if files else column


def as_pictures(items: Iterable[Any], name: str = "image") -> pl.Series:
    """PIL images, or arrays of (height, width) or (height, width, channels), as a column of picture files.

    Nothing is lost, except that an array in colour is rounded to 8 bits a channel. None is a gap.
    """
    files = []
    for row, item in enumerate(items):
        try:
            files.append(None if item is None else _file(item))
        except (OSError, TypeError, ValueError):
            mend = "give a PIL image, or finite numbers shaped (height, width) or (height, width, 1 to 4 channels)."
            raise CellError(row, f"of column {name!r} is not a picture that can be read; {mend}") from None
    return pl.Series(name, files, pl.Binary)


def _file(item: Any) -> bytes:
    image = ImageOps.exif_transpose(item) if isinstance(item, Image.Image) else _from_array(np.asarray(item))
    if image.mode in ("HSV", "YCbCr"):
        image = image.convert("RGB")
    is_plain = image.mode in ("1", "L", "LA", "P", "RGB", "RGBA", "I;16")
    image.save(file := io.BytesIO(), "PNG" if is_plain else "TIFF", compress_level=1)
    return file.getvalue()


def _from_array(values: NDArray[Any]) -> Image.Image:
    """White is 65,535 in uint16 and 1 in booleans and fractions; otherwise it is 255, or the largest value."""
    if values.ndim == 3 and values.shape[2] == 1:
        values = values[..., 0]
    if values.ndim not in (2, 3) or values.dtype.kind not in "biuf" or not np.isfinite(values).all():
        raise ValueError
    is_fraction = values.dtype.kind in "bf" and values.max() < 2
    white: float = 65535 if values.dtype == np.uint16 else 1 if is_fraction else 255
    if values.ndim == 3:
        black, white = min(float(values.min()), 0.0), max(float(values.max()), white)
        return Image.fromarray(np.rint((values.astype(float) - black) * (255 / (white - black))).astype(np.uint8))
    if white == 255 and np.array_equal(values, np.clip(np.rint(values), 0, 255)):
        return Image.fromarray(values.astype(np.uint8))
    return Image.fromarray(values if white == 65535 else values.astype(np.float32))
