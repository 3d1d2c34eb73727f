"""Small files that claim to be huge are refused in little memory and time; and Ctrl-C stops the command."""

import gzip
import io
import json
import signal
import struct
import subprocess
import sys
import zipfile

import numpy as np
import polars as pl
import pytest
import xlsxwriter

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps and signals are Linux's")

CAPPED = """
import json, resource, sys
import nearkin as nk
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
for name in sys.argv[1:]:
    try:
        (nk.load if name.endswith(".kin") else nk.read)(name)
    except nk.InputError as error:
        print(json.dumps([name, str(error)]), flush=True)
"""
TEXTS = b"@attribute a string\n@data\n"


def npy(descr, shape):
    header = f"{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}".encode()
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header + bytes(64)


def model(shape, stop):
    entry = {"dtype": "F64", "shape": shape, "data_offsets": [0, stop]}
    header = json.dumps({"__metadata__": {"nearkin": "1"}, "0": entry}).encode()
    return struct.pack("<Q", len(header)) + header + bytes(8)


def parquet():
    """Its footer has 77,777 rows, as Thrift spells the number, changed to 2**40."""
    pl.DataFrame({"a": np.zeros(77_777)}).write_parquet(file := io.BytesIO())
    data = file.getvalue()
    start = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    footer = data[start:-8].replace(b"\xa2\xbf\x09", b"\x80\x80\x80\x80\x80\x40")
    return data[:start] + footer + struct.pack("<I", len(footer)) + b"PAR1"


def stray_cell():
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        (sheet := book.add_worksheet()).write("A1", "name")
        sheet.write("XFD100000", 1)
    return file.getvalue()


def zip_bomb():
    """Its directory says that the sheet is tiny."""
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", bytes(2**27 + 2**21))
        archive.infolist()[0].file_size = 10
    return file.getvalue()


FILES = {
    "terabytes.npy": (lambda: npy("'<f8'", (10**6, 10**6)), "cut short"),
    "overflow.npy": (lambda: npy("'<f8'", (2**32, 2**32)), "cut short"),
    "empty_rows.npy": (lambda: npy("'<f8'", (10**12, 0)), "no columns"),
    "empty_cells.npy": (lambda: npy("'|V0'", (10**12,)), "damaged"),
    "negative.npy": (lambda: npy("'|S0'", (-1,)), "damaged"),
    "cells_of_two.npy": (lambda: npy("'2f8'", (2, 2)), "damaged"),
    "no_type.npy": (lambda: npy("()", (1,)), "damaged"),
    "unhashable.npy": (lambda: npy("'<f8'", "{[]}"), "damaged"),
    "nested.npy": (lambda: npy("'<f8'", "-" * 5000 + "1"), "damaged"),
    "long_header.npy": (lambda: b"\x93NUMPY\x02\x00\xff\xff\xff\xff{}", "damaged"),
    "terabytes.idx": (lambda: struct.pack(">3IB", 0x802, 10**6, 10**6, 0), "header claims"),
    "gigabytes.fvecs": (lambda: struct.pack("<if", 2**31 - 1, 0), "row 1 claims"),
    "terabytes.kin": (lambda: model([10**12], 8 * 10**12), "cut short"),
    "shape.kin": (lambda: model([10**12], 8), "damaged"),
    "terabytes.parquet": (parquet, "damaged"),
    "sparse.arff": (lambda: b"@attribute a real\n" * 20_000 + b"@data\n" + b"{}\n" * 100_000, "300,000,000 cells"),
    "position.arff": (lambda: TEXTS + b"{" + b"1" * 5000 + b" 1}", "write a position"),
    "quotes.arff": (lambda: TEXTS + b"a," + b"\\'" * 200_000 + b"%", "has 2 values"),
    "spaces.arff": (lambda: TEXTS + b"a," + b" " * 400_000 + b"'x", "opens a quotation"),
    "no_columns.arff": (lambda: b"@data\n{}\n", "no @attribute"),
    "bomb.pgm": (lambda: b"P5 1000000 1000000 255 ", "too many pixels"),
    "bomb.csv.gz": (lambda: gzip.compress(b"1\n" * 2**22) * 150, "unpacks to over 128 MiB"),
    "bomb.xlsx": (zip_bomb, "unpacks to over 128 MiB"),
    "stray_cell.xlsx": (stray_cell, "spans 100,000 rows and 16,384 columns"),
}


@pytest.fixture(scope="module")
def refusals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    for name, (content, _) in FILES.items():
        (folder / name).write_bytes(content())
    with pytest.MonkeyPatch.context() as patch:  # every thread's stack counts towards the cap
        patch.setenv("POLARS_MAX_THREADS", "2")
        patch.setenv("OPENBLAS_NUM_THREADS", "1")
        done = subprocess.run([sys.executable, "-c", CAPPED, *FILES], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return dict(map(json.loads, done.stdout.splitlines()))


@pytest.mark.parametrize("name", FILES)
def test_it_is_refused_in_one_line_under_a_memory_cap(refusals, name):
    assert FILES[name][1] in refusals[name]
    assert "\n" not in refusals[name]


STUCK = """
import hashlib, safetensors.numpy
from nearkin.apps.cli import main

def save_file(arrays, path, metadata):
    path.with_name(".its_own").write_text("half")
    print("writing", flush=True)
    hashlib.pbkdf2_hmac("sha512", b"", b"", 2**31 - 1)  # many minutes in C, which heeds no signal

safetensors.numpy.save_file = save_file
main()
"""


def test_ctrl_c_in_a_long_call_leaves_at_once_with_the_old_file_whole(tmp_path):
    np.save(tmp_path / "rows.npy", np.eye(3))
    (tmp_path / "index.kin").write_text("old")
    with subprocess.Popen(
        [sys.executable, "-c", STUCK, "index", "rows.npy", "-o", "index.kin"],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job would ignore it
    ) as process:
        try:
            assert process.stdout.readline() == b"writing\n"
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.2)
            process.send_signal(signal.SIGINT)
            assert (process.wait(30), process.stderr.read()) == (130, b"")
        finally:
            process.kill()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["index.kin", "rows.npy"]
    assert (tmp_path / "index.kin").read_text() == "old"
