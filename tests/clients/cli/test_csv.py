"""CSV as people save it."""

import csv
import gzip
import io
import random

import numpy as np
import pandas as pd
import pytest

from tests.clients.cli.support import contents, read, read_in_pieces, refusal
from voronoid import InvalidInput
from voronoid_cli.files import csv_table

CLEAN = "speed,heat,label\n1200.5,20.25,low\n900,-1.5,café\n2400.75,80.5,high\n"
CONTENTS = [[1200.5, 20.25], [900, -1.5], [2400.75, 80.5]], ["low", "café", "high"]
LINES = CLEAN.splitlines()
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def with_column(*cells):
    return "".join(f"{cell},{line}\n" for cell, line in zip(cells, LINES, strict=True))


SAVED = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "cr cr lf": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.rstrip(),
    "decimal commas": GERMAN,
    "quoted decimal commas": '"' + GERMAN.replace(";", '","').replace("\n", '"\n"')[:-1],
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned by spaces": "  " + CLEAN.replace(",", "   "),
    "spaces": CLEAN.replace(",", " , "),
    "space before a quote": CLEAN.replace(",low", ', "low"'),
    "title": "Pump log, week 3\n\n" + CLEAN,
    "padded title": "Pump log,,\nYear,2024,\n,,\n" + CLEAN,
    "details with numbers": "Rows,3\nYear,2024\n" + CLEAN,
    "title in other quotes": '"Big" pumps\n' + CLEAN,
    "comments": "# by hand\n# 2024\n" + CLEAN,
    "group names": "Readings,,Truth\n" + CLEAN,
    "sep line": "\ufeffsep=;\r\n" + GERMAN,
    "blank rows": CLEAN.replace("low\n", "low\n\n  \n,,\n") + ",,\n , ,\n",
    "all-empty rows": CLEAN + ",,\n,,\n",
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "trailing delimiters in rows only": CLEAN.replace("\n", ",\n").replace("label,", "label"),
    "trailing delimiter in the header only": CLEAN.replace("label", "label,"),
    "capitals": CLEAN.replace("speed,heat,label", " SPEED ,Heat,LABEL"),
    "label first": "".join("{2},{0},{1}\n".format(*line.split(",")) for line in LINES),
    "pandas index": with_column("", 7, 2, 4),
    "pandas index saved twice": with_column("Unnamed: 0", 7, 2, 4),
    "row numbers": with_column("n", 1, 2, 3),
    "ids": with_column("order_id", 90210000001, 90210000007, 90210000003),
    "dates": with_column("day", "31.01.2024", "01.02.2024", "2024-02-02T10:00:00"),
    "notes": with_column("note", '"two\nlines, ""quoted""\n1,2,3"', '5" pipe', "a;b;c;d"),
    "twins that are not used": "".join(f"a,a,{line}\n" for line in LINES),
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
@pytest.mark.parametrize("label_column", [None, "label"])
def test_it_reads_as_the_clean_file_does(text, label_column):
    data = read(text, label_column=label_column)
    assert contents(data) == CONTENTS
    assert [name.lower() for name in data.feature_names] == ["speed", "heat"]


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        (CLEAN.encode("utf-16"), {"encoding": "utf-16"}, "line 1: this is not utf-8 text; give its --encoding"),
        (CLEAN.encode("cp1252"), {"encoding": "cp1252"}, "line 3: this is not utf-8 text; give its --encoding"),
        (CLEAN.encode("utf-16-le"), {"encoding": "utf-16-le"}, "--encoding"),
        (CLEAN.replace("1200.5", '"1,200.5"'), {"thousands": ","}, "line 2, column 'speed'.* give --thousands ','"),
        (GERMAN.replace("1200,5", "1.200,5"), {"thousands": "."}, "line 2, column 'speed'.* give --thousands '.'"),
        (GERMAN.replace("2400", "2\u00a0400"), {"thousands": "space"}, "line 4, .* give --thousands 'space'"),
        (with_column("heat", 5, 9, 7), {"ignore": ["1"]}, "columns 1 and 3 are both named 'heat'"),
        ("Log\n" + CLEAN.partition("\n")[2], {"no_header": True, "label_column": "3"}, "line 1: .*--no-header"),
        ("rpm,deg,label\n" + CLEAN, {"header_line": 2}, "line 2, column 'rpm': 'speed' is not a number"),
    ],
)
def test_what_needs_a_flag_is_refused_without_it(content, flags, message):
    with pytest.raises(InvalidInput, match=message):
        read(content)
    assert contents(read(content, **flags)) == CONTENTS


@pytest.mark.parametrize(
    ("text", "mark", "decimal", "thousands"),
    [("a;b\n5;7\n1,250;9\n", ",", 1.25, 1250), ("a;b\n5;7\n1.250;9\n", ".", 1.25, 1250)],
)
def test_a_number_that_could_be_read_two_ways_is_not_guessed(text, mark, decimal, thousands):
    assert refusal(text).startswith(f"rows.csv, line 3, column 'a': '1{mark}250' could be a decimal or have thousands")
    assert read(text, decimal=mark).x[1, 0] == decimal
    assert read(text, thousands=mark).x[1, 0] == thousands


def test_commas_outside_the_features_prove_nothing():
    assert "could be a decimal" in refusal("a;label\n1,250;0,5\n7;1,5\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", ": it is empty"),
        ("\n \n", ": it is empty"),
        ("a,b\n", ": it has no rows"),
        ("a,b\nx,y\n", ": no column of numbers is left among 'a', 'b'"),
        (CLEAN + "5,6\n", ", line 5: this row has 2 cells, but the table has 3 columns"),
        (CLEAN + "5,6,a,b\n", ", line 5: this row has 4 cells, but the table has 3 columns"),
        (CLEAN.replace("\n", ",\n") + "5,6,a,\n" * 1001 + "5,6,a,b\n", ", line 1006: this row has 4 cells"),
        (CLEAN + '5,6,"a\n7,8,b\n', ", line 5: a quote opens in this row, and does not close"),
        (CLEAN + '5,6,"a\n7,8,"b"\n', ", line 5: a quoted cell in this row goes on after its closing quote"),
        (CLEAN + '5,6,"a\nb"\n\n7,x,c\n', ", line 8, column 'heat': 'x' is not a number"),
        (CLEAN + CLEAN, ", line 5, column 'speed': 'speed' is not a number"),
        (CLEAN.replace("20.25", ""), ", line 2, column 'heat': the value is missing"),
        (CLEAN.replace("900", "NA"), ", line 3, column 'speed': the value is missing"),
        (CLEAN.replace("900", "1e39"), ", line 3, column 'speed': the number is infinite, or too large for float32"),
        (CLEAN.replace("1200.5,20.25", "err,err"), ", line 2, column 'speed': 'err' is not a number"),
        (CLEAN.replace("label\n", "label\nrpm,°C,\n"), ", line 2, column 'speed': 'rpm' is not a number"),
        (CLEAN.replace("low", "w" * 257), ", line 2, column 'label': the label 'www"),
        ("cost,b\n$5,1\n$7,4\n", ", line 2, column 'cost': '$5' is not a number"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", ", line 1: this line has 2 cells, but the rows below have 4"),
        ("a\n1,5\n3,5\n", ", line 1: this line has 1 cell, but the rows below have 2"),
        ("a,,c\n1,5,2\n3,7,4\n", ": the name of column 2 is empty"),
        ("err,5,7\n1.5,3,2\n", ", line 1: these numbers could be column names"),
        ("0,1,2\n5.5,1,7\n", ", line 1: these numbers could be column names"),
        (",0,1\n0,5.5,1\n1,3,2\n", ", line 1: these numbers could be column names"),
        ("nm,400,410,420\na,0.2,0.3,0.1\nb,0.4,0.1,0.2\n", ", line 1: these numbers could be column names"),
    ],
    ids=lambda value: ascii(value[-40:]),
)
def test_a_refusal_names_the_place_and_the_cause(text, message):
    assert refusal(text).startswith("rows.csv" + message)


def test_numbers_are_names_beside_the_label_column():
    assert read("400,410,kind\n0.2,0.3,a\n", label_column="kind").feature_names == ["400", "410"]


def test_a_file_with_no_header_keeps_its_first_row(capsys):
    data = read("5.5,3,3\n4.5,2,1\n", label_column="3")
    assert (contents(data), data.feature_names) == (([[5.5, 3], [4.5, 2]], ["3", "1"]), None)
    assert "no header" in capsys.readouterr().err
    assert len(read("NA,3,a\n5.5,NA,b\n", allow_missing=True).x) == 2
    assert "line 1, column 1: the value is missing" in refusal("NA,NA,a\n5.5,3,b\n")


def test_a_column_that_turns_to_text_far_down_is_refused_there():
    text = "a,b\n" + "1.25,2\n" * 1_000_000 + "1.5,off\n"
    assert refusal(text).startswith("rows.csv, line 1000002, column 'b': 'off' is not a number")


def test_missing_values_are_counted_where_they_are_allowed(capsys):
    data = read("a,b,label\n1,,x\nNA,2,\n n/a ,5,y\n", allow_missing=True)
    np.testing.assert_equal(data.x, [[1, np.nan], [np.nan, 2], [np.nan, 5]])
    assert data.labels.decode().tolist() == ["x", None, "y"]
    assert "3 missing values" in capsys.readouterr().err
    assert refusal("a,b,label\n1,2,x\n,,y\n", allow_missing=True) == "rows.csv, line 3: every feature is missing"


def test_every_column_is_accounted_for(capsys):
    rows = "".join(f"{row},{row % 24},{1_700_000_000 + 600 * row},x,,{row % 7},3\n" for row in range(30))
    assert read("n,hour,t,note,spare,skip,label\n" + rows, ignore=["SKIP"]).feature_names == ["hour", "t"]
    assert capsys.readouterr().err.splitlines() == [
        "rows.csv: 2 features: 'hour', 't'",
        "  label: 'label'",
        "  left out (row numbers or ids): 'n'",
        "  left out (text): 'note'",
        "  left out (empty in the first 30 rows): 'spare'",
        "  left out (ignored): 'skip'",
        "warning: 't' never falls, like a clock or a count; --ignore it unless it is a measurement",
    ]


def test_a_chosen_column_is_a_feature_whatever_it_looks_like():
    assert read("id,b\n1,5\n2,3\n3,4\n", feature=["b", "id"]).x.tolist() == [[5, 1], [3, 2], [4, 3]]


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        (CLEAN + "4501.25,99.25,Total\n", "line 5 is the sum of the rows above"),
        (CLEAN + "1,2,High\n", "'high' and 'High' look alike"),
        (CLEAN + "1,2,cafe\u0301\n", "look alike"),
        (with_column("user_id", 4, 4, 9), "'user_id' is named like an id"),
        (with_column("timestamp", 45300, 45100, 45200), "'timestamp' is named like an id or a time"),
    ],
)
def test_what_is_doubtful_draws_a_warning(text, warning, capsys):
    read(text)
    assert warning in capsys.readouterr().err


def test_gzip():
    packed = gzip.compress(CLEAN.encode())
    assert contents(read(packed, "rows.CSV.gz")) == CONTENTS
    assert "cut short" in refusal(packed[:-9], "rows.csv.gz")


def test_numbers_are_rounded_as_in_a_program():
    x = np.random.default_rng(0).normal(size=(500, 3)) * [1e-20, 1, 1e20]
    x[0, 1] = 1 + 2**-24  # a tie, whose digits would round the other way if they went straight to float32
    text = pd.DataFrame(x, columns=list("abc")).to_csv()
    for variant in (text, text + "\n"):  # a blank line takes the slower way
        assert np.array_equal(read(variant).x, x.astype(np.float32))


@pytest.mark.parametrize("seed", range(25))
def test_what_a_csv_writer_wrote_is_read_back_however_it_is_cut(seed, monkeypatch):
    rng = random.Random(seed)
    alphabet = rng.choice(['ab,;" \n\té日', "ab", 'a,"'])
    labels = ["x" + "".join(rng.choices(alphabet, k=rng.randrange(6))) + "x" for _ in range(40)]
    x = [[rng.randrange(-999, 999) / 8, rng.randrange(99) + 0.5] for _ in labels]
    dialect = {"delimiter": rng.choice(",;\t"), "lineterminator": rng.choice(["\n", "\r\n"])}
    csv.writer(text := io.StringIO(), quoting=rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]), **dialect).writerows(
        [["a", "label", "b"], *([a, label, b] for (a, b), label in zip(x, labels, strict=True))]
    )
    encoding = rng.choice(["utf-8", "utf-8-sig", "utf-16"])
    read_in_pieces(monkeypatch, rng.choice([61, 97, 300]))
    assert contents(read(text.getvalue().encode(encoding), encoding=encoding)) == (x, labels)


def test_the_quick_parser_agrees_with_the_careful_one_on_damaged_files(monkeypatch):
    def outcome(text):
        try:
            return repr(contents(read(text, allow_missing=True)))
        except InvalidInput as error:
            return str(error)

    rng, texts = random.Random(0), []
    for _ in range(120):
        text = list(CLEAN.replace("low", '"low"'))
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(text))
            text[at : at + rng.randrange(3)] = rng.choice([*'",;\n\r .-e0\0\t', "", "NA", ",,\n", '""', "inf"])
        texts.append("".join(text))
    quick = list(map(outcome, texts))
    assert 20 < sum(result.startswith("rows.csv") for result in quick) < 100
    monkeypatch.setattr(csv_table._Arrow, "parse", lambda *_: None)
    assert list(map(outcome, texts)) == quick


@pytest.mark.parametrize(
    ("tail", "cause"),
    [("7" * 7_000_000, "longer than the limit"), ('1,"a\n' + ("b" * 999 + "\n") * 3000, "quote")],
    ids=["line", "quote"],
)
def test_an_endless_row_is_refused(tail, cause, monkeypatch):
    monkeypatch.setattr(csv_table, "LONGEST_ROW", 1000)
    message = refusal("a,label\n" + "1,x\n" * 2000 + tail)
    assert "line 2002" in message
    assert cause in message
