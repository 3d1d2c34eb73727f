import io
import tarfile

import numpy as np
import polars as pl
import pytest
from PIL import Image

from nearkin.data import threads
from nearkin.errors import CellError, InputError
from nearkin.features import images
from nearkin.features.images import PROJECTIONS, Pictures, as_pictures
from nearkin.learn.strangers import stranger_distance

RAMP = np.add.outer(np.arange(12) * 5, np.arange(20) * 9).astype(np.uint8)


def saved(image, kind="PNG", **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def column_of(*files):
    return pl.Series("image", files, pl.Binary)


def patterns(classes, each):
    """Noisy copies of one random pattern for each class."""
    rng = np.random.default_rng(0)
    labels = np.arange(classes * each) % classes
    pixels = rng.integers(0, 200, (classes, 16, 16))[labels] + rng.integers(0, 56, (len(labels), 16, 16))
    return as_pictures(pixels), labels


def nearest(fitted, known, queries):
    distances = 1 - fitted.encode(queries) @ fitted.encode(known).T
    return distances.argmin(axis=1), distances.min(axis=1)


@pytest.fixture(scope="module")
def faces(datasets):
    with tarfile.open(datasets / "orl_faces" / "orl_faces.tar.xz") as archive:
        files = {item.name: archive.extractfile(item).read() for item in archive if item.name.endswith(".pgm")}
    return column_of(*(files[name] for name in sorted(files))), np.arange(400) // 10


@pytest.mark.parametrize("projection", PROJECTIONS)
def test_vectors_ignore_order_names_batches_and_threads(projection):
    column, labels = patterns(4, 10)
    fitted = Pictures(projection).fit(column, labels)
    with threads(3):
        vectors = fitted.encode(column)
    assert vectors.shape == (40, len(set(fitted.features)))
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    order = np.random.default_rng(1).permutation(40)
    other = Pictures(projection).fit(column[order], np.array(list("zbxa"))[labels[order]])
    np.testing.assert_allclose(other.encode(column), vectors, atol=1e-4)
    np.testing.assert_allclose(fitted.encode(column[35:36]), vectors[35:36], atol=1e-5)


@pytest.mark.parametrize(
    ("count", "labels", "method"),
    [(1, None, "edges"), (3, [0, 1, 2], "edges"), (3, [0, 0, 0], "edges"), (3, [0, 1, 0], "fisherfaces")],
)
def test_a_fit_on_few_pictures_tells_later_classes_apart(count, labels, method):
    column, truth = patterns(10, 3)
    fitted = Pictures().fit(column[[0, 1, 10][:count]], labels)
    assert fitted.method == method
    assert nearest(fitted, column[:10], column[10:])[0].tolist() == truth[10:].tolist()


def test_every_mode_of_a_picture_gives_the_same_vector():
    plain, deep = Image.fromarray(RAMP), Image.fromarray(RAMP.astype(np.uint16) * 257)
    ink = Image.merge("LA", [Image.new("L", plain.size), Image.fromarray(255 - RAMP)])
    others = [saved(image) for image in (plain.convert("P"), plain.convert("RGB"), ink, ink.convert("RGBA"), deep)]
    others += [saved(deep, "PPM"), saved(plain.convert("CMYK"), "TIFF"), saved(plain, "BMP")]
    others.extend(as_pictures([RAMP / 255, RAMP.astype(float), RAMP[..., None], np.dstack([RAMP / 255] * 3), deep]))
    column = column_of(saved(plain), *others)
    fitted = Pictures(size=(20, 12)).fit(column)
    assert not fitted.colour
    vectors = fitted.encode(column)
    np.testing.assert_allclose(vectors @ vectors[0], 1, atol=1e-4)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF"])
def test_exif_rotation_is_applied_once(kind):
    upright, exif = Image.fromarray(RAMP).resize((600, 400)), Image.Exif()
    exif[0x0112] = 6
    file = saved(upright.rotate(90, expand=True), kind, exif=exif)
    column = column_of(saved(upright), file, *as_pictures([Image.open(io.BytesIO(file))]))
    vectors = Pictures("pixels").fit(column).encode(column)
    np.testing.assert_allclose(vectors @ vectors[0], 1, atol=1e-3)


def test_plain_colours_and_brightness_are_told_apart():
    def swatches(*colours):
        return as_pictures([Image.new("RGB", (9, 5), colour) for colour in colours])

    known = swatches("red", "green", "blue", "#333", "#eee")
    fitted = Pictures().fit(known)
    assert fitted.colour
    assert nearest(fitted, known, swatches("#e11", "#171", "#11d", "#444", "#ddd"))[0].tolist() == [0, 1, 2, 3, 4]


def test_gaps_are_zeros_and_are_left_out_of_the_fit():
    column, labels = patterns(2, 3)
    gappy = column_of(None, *column)
    vectors = Pictures().fit(gappy, np.r_[9, labels]).encode(gappy)
    assert not vectors[0].any()
    fitted = Pictures().fit(column, labels)
    np.testing.assert_array_equal(vectors[1:], fitted.encode(column))
    assert fitted.encode(column[:0]).shape == (0, len(fitted.features))
    assert not fitted.encode(pl.Series([None])).any()


@pytest.mark.parametrize(
    "bad", [b"", b"words", saved(Image.fromarray(RAMP), "PPM")[:60], saved(Image.new("L", (2, 2)), "EPS")]
)
def test_a_bad_file_is_named_by_its_row(bad):
    with pytest.raises(CellError, match="Row 42 of column 'image' is not a picture that can be read"):
        Pictures().fit(column_of(None, *patterns(4, 10)[0], bad))


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [10_000, 60_000])
def test_a_huge_picture_is_refused_before_it_is_decoded(side):
    with pytest.raises(CellError, match=f"Row 1 .* over {images.MOST_PIXELS:,} pixels"):
        Pictures().fit(column_of(f"P5 {side} {side} 255 ".encode()))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Pictures("faces"), "choose one of"),
        (lambda: Pictures(size=(8, 0)), "size is 0"),
        (lambda: Pictures("fisherfaces").fit(as_pictures([RAMP])), "need a class"),
        (lambda: Pictures().fit(pl.Series("image", ["a.png"])), "holds String values"),
        (lambda: Pictures().fit(column_of(None)), "holds no pictures"),
        (lambda: as_pictures([RAMP, "a.png"]), "Row 2 "),
        (lambda: as_pictures([RAMP * np.nan]), "finite numbers"),
        (lambda: as_pictures(np.zeros((2, 3, 8, 8))), "1 to 4 channels"),
    ],
)
def test_mistakes_are_explained(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()


@pytest.mark.parametrize(
    ("shape", "dtype", "white"),
    [((3, 5, 4), "u1", 255), ((3, 5, 4, 3), "u1", 255), ((3, 5, 4), "u2", 65535), ((3, 5, 4), "f4", 1)],
)
def test_arrays_become_files_without_loss(shape, dtype, white):
    pixels = (np.random.default_rng(0).random(shape) * white).astype(dtype)
    np.testing.assert_array_equal([np.asarray(Image.open(io.BytesIO(file))) for file in as_pictures(pixels)], pixels)


def test_faces_are_recognised(faces):
    column, people = faces
    right = 0
    for fold in range(5):
        test = np.arange(400) % 5 == fold
        known = column.filter(~test)
        found, _ = nearest(Pictures().fit(known, people[~test]), known, column.filter(test))
        right += (people[~test][found] == people[test]).sum()
    assert right >= 396


def test_strangers_faces_are_turned_away(faces):
    column, people = faces
    train = np.flatnonzero((people < 30) & (np.arange(400) % 10 < 7))
    test = np.setdiff1d(np.arange(300), train)

    def search(known, queries):
        return nearest(Pictures().fit(column[known], people[known]), column[known], column[queries])

    limit = stranger_distance(lambda known, others: search(train[known], train[others])[1], people[train], 0.05)
    found, distances = search(train, np.arange(400))
    assert (distances[300:] <= limit).mean() <= 0.07
    assert ((distances <= limit) & (people[train][found] == people))[test].mean() >= 0.8
