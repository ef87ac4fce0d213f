"""Arrays are read and written directly, so the zarr library is the judge of both."""

import numpy as np
import pandas as pd
import pytest
import zarr
from zarr.codecs import TransposeCodec, ZstdCodec

from napari_cn.data.project import arrays


@pytest.mark.parametrize("length", [0, 1, 7, 20])
@pytest.mark.parametrize(
    "dtype", ["bool", "int8", "uint16", "int64", "float32", "float64", "str"]
)
def test_zarr_reads_what_is_written(dtype, length, tmp_path, monkeypatch):
    monkeypatch.setattr(arrays, "NUMBER_ROWS", 7)
    monkeypatch.setattr(arrays, "TEXT_ROWS", 7)
    numbers = np.random.default_rng(length).integers(0, 3, length)
    words = np.array(["", "µm²", "CD8 T"], object)[numbers]
    values = words if dtype == "str" else numbers.astype(dtype)
    arrays.write_array(
        tmp_path, pd.array(words, "string") if dtype == "str" else values
    )
    assert zarr.open_array(tmp_path)[...].tolist() == values.tolist()
    read = arrays.read_array(tmp_path)
    assert (read.dtype, read.tolist()) == (values.dtype, values.tolist())


@pytest.mark.parametrize("seed", range(12))
def test_any_part_of_what_zarr_wrote_is_read(seed, tmp_path):
    rng = np.random.default_rng(seed)
    values = rng.random(rng.integers(1, 30, 2))
    zarr.create_array(
        tmp_path,
        data=values,
        chunks=tuple(rng.integers(1, 12, 2).tolist()),
        filters=[TransposeCodec(order=(1, 0))] * (seed % 2),
        compressors=ZstdCodec(checksum=True),
        chunk_key_encoding={"name": "default", "separator": "."},
    )
    assert np.array_equal(arrays.read_array(tmp_path), values)
    for _ in range(10):
        rows = slice(*rng.integers(0, 35, 2).tolist())
        columns = rng.integers(values.shape[1], size=4).tolist()
        assert np.array_equal(
            arrays.read_array(tmp_path, rows, columns), values[rows][:, columns]
        )


@pytest.mark.parametrize("damage", ["missing", "cut", "flipped", "empty"])
def test_a_damaged_chunk_is_never_read_as_numbers(damage, tmp_path):
    arrays.write_array(tmp_path, np.random.default_rng(0).random(1000))
    chunk = tmp_path / "c.0"
    content = bytearray(chunk.read_bytes())
    content[500] ^= damage == "flipped"
    chunk.write_bytes(content[: {"cut": 4000, "empty": 0}.get(damage)])
    if damage == "missing":
        chunk.unlink()
    with pytest.raises(arrays.Damaged):
        arrays.read_array(tmp_path)
