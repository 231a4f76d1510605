import numpy as np
import pytest

from regions import RegionsError
from regions._io.competition import read_instances
from regions._io.readers.table import read_table

POINTS = [[0.5, -1.25], [2.0, 0.001], [-3.5, 4.0]]

SAVED = {
    "clean": "x,y,label\n0.5,-1.25,a\n2,0.001,b\n-3.5,4,a\n",
    "units": "x,y,label\n[m],m/s,-\n0.5,-1.25,a\n2,0.001,b\n-3.5,4,a\n",
    "no header": "0.5,-1.25,a\n2,0.001,b\n-3.5,4,a",
    "decimal commas": "x;y;label\n0,5;-1,25;a\n2;0,001;b\n-3,5;4;a\n",
    "quoted decimal commas": 'x,y,label\n"0,5","-1,25",a\n2,"0,001",b\n"-3,5",4,a\n',
    "BOM and CRLF": "\ufeff0.5,-1.25,a\r\n2,1e-3,b\r\n-3.5,4,a\r\n",
    "blank rows": "\nx,y,label\n\n0.5,-1.25,a\n,,\n2,0.001,b\n  \n-3.5,4,a\n\n",
    "title": "Run 3, second try,,\nSeed,7\n\nx,y,label\n0.5,-1.25,a\n2,0.001,b\n-3.5,4,a\n",
    "tabs": "x\ty\tlabel\n0.5\t-1.25\ta\n2\t0.001\tb\n-3.5\t4\ta\n",
    "aligned": "# x y label\n 0.5  -1.25 a\n 2     0.001 b\n-3.5   4  a\n",
    "spaces after commas": "x, y, label\n0.5, \u22121.25, a\n2, .001, b\n-3.5, +4, a\n",
    "labels first": "kind,x,y\na,0.5,-1.25\nb,2,0.001\na,-3.5,4\n",
    "pandas index": ",0,1,2\n0,0.5,-1.25,a\n1,2,0.001,b\n2,-3.5,4,a\n",
    "numbered inputs": "id,x1,label,x0\n7,-1.25,a,0.5\n8,0.001,b,2\n9,4,a,-3.5\n",
    "comments": "# 1,2,3\n0.5,-1.25,a\n# 9,9,z\n2,0.001,b\n-3.5,4,a\n",
    "trailing delimiters": "x;y;label;\n0.5;-1.25;a;\n2;0.001;b;\n-3.5;4;a;\n",
}


def saved(tmp_path, text):
    path = tmp_path / "data.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


@pytest.mark.parametrize("kind", SAVED)
def test_a_file_as_people_save_it_reads_as_the_clean_one(tmp_path, kind):
    table = read_table(saved(tmp_path, SAVED[kind]), 2)
    assert table.points.tolist() == POINTS
    assert table.labels.tolist() == ["a", "b", "a"]


@pytest.mark.parametrize("units", ["[m],(kg),-", "m,kg,", "mm,m/s^2,none"])
def test_a_row_of_units_is_not_the_header(tmp_path, units):
    points, labels, names = read_table(saved(tmp_path, f"class,height,mass\n{units}\n7,1,2\n"), 2)
    assert (points.tolist(), labels.tolist(), names) == ([[1, 2]], [7], ("height", "mass"))


def test_instances_are_read_like_any_table(tmp_path):
    text = "Run 2\n\nonnx;vnnlib;timeout\n;;s\n# next\nnet 1.onnx;p.vnnlib;2,5\n"
    assert read_instances(saved(tmp_path, text))[0][1:4] == ("net 1.onnx", "p.vnnlib", 2.5)


@pytest.mark.parametrize(
    "text",
    [
        "a1.onnx;p1.vnnlib;116\nb2.onnx;p2.vnnlib;30,5\n",
        "a1.onnx\tp1.vnnlib\t116\nb2.onnx\tp2.vnnlib\t30,5\n",
        "first,safe,116\nb.onnx,p.vnnlib,30.5\n",
        "0,1,2\na.onnx,p.vnnlib,116\nb.onnx,p.vnnlib,30.5\n",
    ],
)
def test_no_instance_is_lost_to_the_look_of_its_names(tmp_path, text):
    assert [instance.timeout for instance in read_instances(saved(tmp_path, text))] == [116, 30.5]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('a.onnx,p.vnnlib,"1,200"\n', "line 1 has 1,200"),
        ("a.onnx;p.vnnlib;1.200\nb.onnx;p.vnnlib;30,5\n", "decimal mark is unclear"),
    ],
)
def test_a_timeout_in_thousands_is_not_read_as_decimals(tmp_path, text, cause):
    with pytest.raises(RegionsError, match=cause):
        read_instances(saved(tmp_path, text))


def test_instances_in_another_column_order_are_refused_with_the_right_one(tmp_path):
    with pytest.raises(RegionsError, match="a network, a property and a timeout, in that order"):
        read_instances(saved(tmp_path, "expected,timeout,vnnlib,onnx\nunsat,116,p.vnnlib,a.onnx\n"))


def test_three_decimals_after_a_comma_are_read_where_the_file_settles_it(tmp_path):
    assert read_table(saved(tmp_path, "1,250;2,375\n"), 2).points.tolist() == [[1.25, 2.375]]
    assert read_table(saved(tmp_path, "1,250\t0,375\n"), 2).points.tolist() == [[1.25, 0.375]]


def test_bare_decimal_commas_are_not_delimiters(tmp_path):
    table = read_table(saved(tmp_path, "0,5;-1,25\n2,0;0,001\n-3,5;4,0\n"), 2)
    assert table.points.tolist() == POINTS
    assert table.labels is None


def test_numeric_labels_are_found_by_heading_or_option_or_else_last(tmp_path):
    assert read_table(saved(tmp_path, "Label,x,y\n7,1,2\n"), 2).labels.tolist() == [7]
    path = saved(tmp_path, "a,b,c\n7,1,2\n")
    assert read_table(path, 2).labels.tolist() == [2]
    for column in ("b", "1"):
        points, labels, names = read_table(path, 2, column)
        assert (points.tolist(), labels.tolist(), names) == ([[7, 2]], [1], ("a", "c"))


def test_numbered_headings_are_told_from_a_point(tmp_path):
    assert len(read_table(saved(tmp_path, "0,1\n" + "0.5,1.0\n" * 5), 2).points) == 5
    assert len(read_table(saved(tmp_path, "0,1\n0,0\n1,0\n1,1\n2,2\n"), 2).points) == 5


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no rows of numbers"),
        ("x,y\n", "no rows of numbers"),
        ("1,2\n3,oops\n", "line 2 has 'oops'"),
        ("x,y\n#DIV/0!,2\n3,4\n", "line 2 has '#DIV/0!'"),
        ("x,y\n(1),2\n(3),(4)\n", r"line 2 has '\(1\)'"),
        ("1,2\n3,nan\n", "line 2 has 'nan'"),
        ("1,2,a\n3,,b\n", "line 2 has a gap"),
        ("1\n3,4\n5,6\n", "line 1 has 1 values"),
        ("1,2,3,4\n", "4 columns, but needs 2"),
        ("1,234;0.5\n", "decimal mark is unclear"),
        ('7,8\n"1,200",950\n', "line 2 has 1,200, whose comma"),
        ("1,1e999\n", "infinite"),
        ("x,y\n1,2\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_file_gets_its_cause(tmp_path, text, cause):
    with pytest.raises(RegionsError, match=cause):
        read_table(saved(tmp_path, text), 2)


def test_arrays_are_flattened_and_may_end_in_labels(tmp_path):
    path = tmp_path / "data.npy"
    np.save(path, np.arange(12).reshape(3, 1, 2, 2))
    assert read_table(path, 4).points.tolist() == np.arange(12).reshape(3, 4).tolist()
    assert read_table(path, 3).labels.tolist() == [3, 7, 11]
    assert read_table(path, 12).points.shape == (1, 12)


def test_pickled_and_truncated_arrays_are_refused(tmp_path):
    path = tmp_path / "data.npy"
    np.save(path, np.array([{}], dtype=object))
    with pytest.raises(RegionsError, match="array of numbers"):
        read_table(path, 1)
    np.save(path, np.zeros((50, 2)))
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(RegionsError, match="not a whole"):
        read_table(path, 2)
