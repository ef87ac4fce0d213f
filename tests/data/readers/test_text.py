"""The same table, as people and spreadsheets save it."""

import csv
import gzip
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import napari_cn as cn
from napari_cn.data.readers import text as reader
from napari_cn.data.roles import Ambiguous

HEADER = ["Image", "Object type", "Class", "Centroid X µm", "Centroid Y µm", "Parent"]
HEADER += ["Patient", "CD8"]
ROWS = [
    ["a", "Cell", "T, naïve", "1234.5", "20.25", "Tumor", "007", "0.5"],
    ["b", "Cell", "B", "3.5", "2000.125", "Tumor", "012", "1200.75"],
    ["a", "Annotation", "Tumor", "9", "9", "Image", "007", ""],
    ["a", "Cell", "B", "5", "8", "Stroma", "007", "#N/A"],
]


def saved(rows=ROWS, header=HEADER, sep=",", end="\n", change=str, **options):
    out = io.StringIO()
    lines = [header, *([change(value) for value in row] for row in rows)]
    csv.writer(out, delimiter=sep, lineterminator=end, **options).writerows(lines)
    return out.getvalue()


def comma(value):
    return value.replace(".", ",")


def grouped(value):
    return f"{float(value):,}" if "." in value else value


def check(cells):
    table = cells.table
    assert table["image"].tolist() == ["a", "b", "a"]
    assert table["cell_type"].tolist() == ["T, naïve", "B", "B"]
    assert table[["x", "y"]].to_numpy().tolist() == [
        [1234.5, 20.25],
        [3.5, 2000.125],
        [5, 8],
    ]
    marker = next(name for name in table if name.lower() == "cd8")
    np.testing.assert_array_equal(table[marker], [0.5, 1200.75, np.nan])
    assert cells.images["patient"].tolist() == ["007", "012"]
    assert set(cells.images["unit"]) == {"um"}


FORMS = {
    "plain": saved(),
    "tabs": saved(sep="\t"),
    "semicolons and decimal commas": saved(sep=";", change=comma),
    "tabs and decimal commas": saved(sep="\t", change=comma),
    "quoted decimal commas": saved(change=comma),
    "thousands": saved(change=grouped),
    "all quoted": saved(quoting=csv.QUOTE_ALL),
    "Windows line ends": saved(end="\r\n"),
    "old Mac line ends": saved(end="\r"),
    "no last line end": saved().rstrip(),
    "title": "Experiment 12, panel B\n\n" + saved(),
    "padded title": "Exported,2026,,,,,,\nImage,all,,,,,,\n,,,,,,,\n" + saved(),
    "separator line": "sep=;\n" + saved(sep=";"),
    "blank rows": saved([ROWS[0], [], [""] * 8, *ROWS[1:], [" "], []]),
    "row of units": saved([["", "", "", "µm", "µm", "", "", "a.u."], *ROWS]),
    "row of totals": saved([*ROWS, ["Total", "", "", "1252", "2037", "", "", "1201"]]),
    "pasted together": saved(ROWS[:2]) + saved(ROWS[2:]),
    "capitals": saved(header=[name.replace("µ", "u").upper() for name in HEADER]),
    "padding": saved(
        header=[f" {name} " for name in HEADER], sep="\t", change=" {} ".format
    ),
    "space after the separator": saved(sep="\t", quoting=csv.QUOTE_ALL).replace(
        "\t", ", "
    ),
    "separator at the end": saved().replace("\n", ",\n"),
    "Greek mu": saved().replace("µ", "μ"),
    "garbled mu": saved().replace("µ", "Âµ"),
    "lost mu": saved().replace("µ", "?"),
    "separate accents": saved().replace("ï", "i\u0308"),
    "R's row names": saved([[str(i), *row] for i, row in enumerate(ROWS)]),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_same_cells_however_they_are_written(form, write, caplog):
    check(cn.read_cells(write(FORMS[form])))
    assert "1 row marked 'Annotation'" in caplog.text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16", "utf-32"])
@pytest.mark.parametrize("packed", [False, True])
def test_encodings_and_compression(encoding, packed, write):
    content = saved(sep="\t").encode(encoding)
    check(
        cn.read_cells(
            write(*[(content, "a.TXT"), (gzip.compress(content), "a.tsv.gz")][packed])
        )
    )


def test_another_encoding_can_be_named(write):
    path = write("x,y,type\n1,2,腫瘍\n", encoding="cp932")
    assert cn.read_cells(path, encoding="cp932").table["cell_type"][0] == "腫瘍"


def test_utf8_is_not_mistaken_for_a_western_encoding(write):
    path = write("x,y,type\n1,2,μm 崇串锯沥\n" + "1.5,2,B\n" * 300)
    assert cn.read_cells(path).table["cell_type"][0] == "μm 崇串锯沥"


def test_a_workbook_with_a_title_and_several_sheets(tmp_path):
    book = openpyxl.Workbook()
    for row in (["My cells"], [], HEADER):
        book.active.append(row)
    for row in ROWS:
        book.active.append([float(v) if "." in v else v for v in row])
    book.save(path := tmp_path / "cells.xlsx")
    check(cn.read_cells(path))
    book.copy_worksheet(book.active).title = "Rerun"
    book.save(path)
    with pytest.raises(Ambiguous, match="'Sheet', 'Rerun'"):
        cn.read_cells(path)
    check(cn.read_cells(path, sheet="Rerun"))


@pytest.mark.parametrize("rows", ["1,234\t2,500\n", "1,234\t0,5\n0.5\t1.5\n"])
def test_a_comma_that_could_be_either_is_asked_about(rows, write):
    with pytest.raises(Ambiguous, match=r"'1,234'.*decimal="):
        cn.read_cells(write("x\ty\n" + rows))


def test_the_decimal_mark_can_be_named(write):
    path = write("x\ty\n1,234\t2,500\n")
    assert [cn.read_cells(path, decimal=d).table["x"][0] for d in ",."] == [1.234, 1234]


def test_missing_values_lose_no_row(write):
    path = write("x,y,type,CD8\n1,1,A,2\n2,2,,#N/A\nNaN,3,NA,1\n4,4,None,12 %\n")
    table = cn.read_cells(path).table
    assert table["cell_type"].astype(object).fillna("").tolist() == [
        "A",
        "",
        "NA",
        "None",
    ]
    np.testing.assert_array_equal(table["x"], [1, 2, np.nan, 4])
    np.testing.assert_array_equal(table["CD8"], [2, np.nan, 1, 12])


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (b"", "a.csv", "is empty"),
        (b"\n \n,,\n", "a.csv", "is empty"),
        (b"x,y\n", "a.csv", "has no cells"),
        (b"x,y\nNA,NA\n,1\n", "a.csv", "no cell has a position"),
        (b"x,y,type\n1,2,A\n3,4", "a.csv", "Row 3 .* cut short"),
        (b"x,y,type\n1,2,A\n3,4\n5,6,B\n", "a.csv", "Row 3 .* 2 of 3 values"),
        (b'x,y,type\n1,2,"A\n3,4,B\n', "a.csv", "Row 2 .* never closed"),
        (b"x,y\n1,2\n\nabout 3,4\n", "a.csv", "row 4 has 'about 3'"),
        (b"image,x,y\na,1,2\n,3,4\n", "a.csv", "no image .* row 3"),
        (
            gzip.compress(b"x,y\n" + b"1,2\n" * 900, mtime=0)[:-12],
            "a.csv.gz",
            "cut short",
        ),
        (b"x,y\n1,2\n", "a.csv.gz", "not what its name says"),
        (b"x,y\n1,2\n", "a.parquet", "not what its name says"),
        (b"x,y\n1,2\n", "a.h5ad", "not what its name says"),
        (b"x,y\n1,2\n", "a.xlsx", "not what its name says"),
        (b"x,y\n1,2\n", "a.geojson", "not what its name says"),
        (b"[1, 2]", "a.geojson", "not GeoJSON"),
        (bytes(range(256)) * 9, "a.csv", "not (a )?text"),
        (b"II*\0", "a.tif", "not a table"),
    ],
)
def test_bad_files_get_a_reason(content, name, message, write):
    with pytest.raises(cn.InputError, match=message) as caught:
        cn.read_cells(write(content, name))
    assert name in str(caught.value)


def test_what_shows_only_after_the_first_rows(write, small_blocks, caplog):
    late = np.arange(400) >= 390
    frame = pd.DataFrame({"X": np.arange(400), "Y": 1, "Z": late * 5})
    frame["count"] = np.where(late, "2.5", "2")
    frame["note"] = np.where(late, "folded", "")
    frame["CD8"] = np.where(late, "ca. 3", "0.5")
    frame["code"] = np.where(late, "12345678901234567891", "1")
    frame["type"] = np.where(late, "007", "7")
    table = cn.read_cells(write(frame.to_csv(index=False))).table
    assert table.iloc[-1][
        ["z", "count", "note", "CD8", "code", "cell_type"]
    ].tolist() == [*(5, 2.5, "folded", "ca. 3", "12345678901234567891", "007")]
    assert table["x"].tolist() == list(range(400))
    assert "'CD8' is kept as text, not numbers: row 392" in caplog.text


def test_a_late_second_sample_or_repeated_id_is_noticed(write, small_blocks):
    rows = "".join(f"{i},1,{i % 399},{'ab'[i > 390]}\n" for i in range(400))
    path = write("x,y,ID,Sample\n" + rows)
    with pytest.raises(Ambiguous, match="'Sample'"):
        cn.read_cells(path)
    assert "ID" in cn.read_cells(path, image=False).table
    assert cn.read_cells(path, image="Sample").table["cell_id"].iloc[-1] == 0


NAMES = st.text('ab é,;\t"\n=', min_size=1, max_size=6).map(lambda text: f"<{text}>")
NUMBERS = st.floats(-1e9, 1e9)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    rows=st.lists(st.tuples(NUMBERS, NUMBERS, NAMES), min_size=1, max_size=30),
    sep=st.sampled_from(",;\t"),
    block=st.integers(150, 600),
)
def test_any_rows_survive_wherever_blocks_are_cut(rows, sep, block, tmp_path_factory):
    path = tmp_path_factory.mktemp("rows") / "cells.csv"
    path.write_bytes(saved(rows, ["x", "y", "type"], sep).encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reader, "BLOCK_BYTES", block)
        table = cn.read_cells(path, quiet=True).table
    assert list(zip(table["x"], table["y"], table["cell_type"], strict=True)) == rows


@pytest.mark.parametrize("sep", [",", "\t"])
def test_stray_quotes_swallow_no_rows(sep, write):
    ditto = 'x,y,type\n1,2,A\n3,4,"\n5,6,"\n7,8,B\n'.replace(",", sep)
    with pytest.raises(cn.InputError, match=r"Row 3 .* opens a quote"):
        cn.read_cells(write(ditto))
    remark = 'x,y,note\n1,2,"dim, torn, odd\nsee 2"\n3,4,\n'.replace(",", sep)
    assert cn.read_cells(write(remark)).table["x"].tolist() == [1, 3]


def test_summaries_below_the_cells_are_not_cells(write, caplog):
    path = write("id,x,y\n1,1,2\n2,3,4\n,,\nMean,2,3\nSD,1.4,1.4\n,,\nMax,3,4\n,,\n")
    assert cn.read_cells(path).table["x"].tolist() == [1, 3]
    assert all(f"{word!r}: not a cell" in caplog.text for word in ("Mean", "SD", "Max"))


def test_an_image_may_be_named_as_a_summary_is(write):
    cells = cn.read_cells(write("image,x,y\nMax,1.5,2\nMax,3,4\n"))
    assert cells.table["x"].tolist() == [1.5, 3]


@pytest.mark.parametrize("mu", ["?", "\ufffd", "??"])
def test_a_lost_mu_in_any_table(mu, write):
    cells = cn.read_cells(write(f"Centroid X {mu}m,Centroid Y {mu}m\n1,2\n"))
    assert cells.images["unit"].tolist() == ["um"]
