"""What the ends of files' names stand for."""

from pathlib import Path

PARQUET = {".parquet", ".pq"}
WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".ods"}
IMAGES = {".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".jp2", ".gif", ".bmp", ".webp", ".tif", ".tiff", ".avif"}
IMAGES |= {".heic", ".heif", ".pgm", ".ppm", ".pbm", ".pnm", ".ico", ".tga"}
UNSUPPORTED = {".xml", ".html", ".npz", ".pkl", ".arrow", ".feather", ".zip", ".tar", ".tgz", ".xz", ".bz2", ".zst"}


def suffix_of(path: Path) -> str:
    """In lower case, and before any .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix
