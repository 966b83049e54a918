"""Finding the table in a file: separators, titles, headers, footers and ragged rows."""

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from glassboost import FileError
from glassboost.data.reading import Pasted, ReadOptions, peek, read
from glassboost.data.schema import Schema

HEADER = "name,size,price\n"
ROWS = "ash,1,2.5\nelm,20,3.25\nfir,3,10.5\noak,45,8.75\nyew,5,0.5\n"
CLEAN = HEADER + ROWS
EXPECTED = pd.DataFrame(
    {
        "name": ["ash", "elm", "fir", "oak", "yew"],
        "size": [1, 20, 3, 45, 5],
        "price": [2.5, 3.25, 10.5, 8.75, 0.5],
    }
)


def parse(text, **options):
    return read(Pasted(text), ReadOptions(**options))


def told(reading):
    return " ".join(note.text for note in reading.notes)


@pytest.mark.parametrize(
    "text",
    [
        *(CLEAN.replace(",", mark) for mark in (",", ";", "\t", "|", ", ", " ; ", "   ")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", ",,\n")),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";").replace(".", ",").replace("\n", ";;,\n"),
        "".join(f'"{line}"\n'.replace(",", '", "') for line in CLEAN.split()),
        "\ufeff" + CLEAN.rstrip(),
        "\n\n" + CLEAN + "\n  \n,,\n",
        "".join(f",{line}\n" for line in CLEAN.split()),
    ],
)
def test_spelling_changes_nothing(text):
    reading = parse(text)
    assert_frame_equal(reading.frame, EXPECTED)
    assert not reading.notes


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("Tree survey\n\n" + CLEAN, "row 1, above"),
        ("Tree survey, spring, 2024\n\n" + CLEAN, "row 1, above"),
        ("Exported:,2024-01-31\nRows:,5\n" + CLEAN, "rows 1 to 2, above"),
        ("Author,Ann Lee\nRows,5\n" + CLEAN, "rows 1 to 2, above"),
        ("# made by hand, in spring, twice\n" + CLEAN, "row 1, above"),
        ("sep=;\n" + CLEAN.replace(",", ";"), "row 1, above"),
        ("Tree,Measures,Measures\n" + CLEAN, "row 1, above"),
        (HEADER + ",m,EUR\n" + ROWS, "row 2, below the header"),
        (HEADER + ",-,-\n" + ROWS, "row 2, below the header"),
        (CLEAN.replace("fir", "\n,,\nfir"), "rows 4 to 5: empty"),
        (CLEAN.replace("fir", HEADER + "fir"), "row 4: the header again"),
        (CLEAN + "Total,74,25.5\n", "row 7: it holds totals"),
        (CLEAN + ",74,25.5\n", "row 7: it holds totals"),
        (CLEAN + "Mean,14.8,5.1\n", "row 7: it holds averages"),
        (CLEAN + "Total,74,25.5\nAverage,14.8,5.1\n", "row 7: it holds totals"),
        (CLEAN + "Average,14.8,5.1\nTotal,74,25.5\n", "row 8: it holds totals"),
        (CLEAN + "\nForestry Office", "row 8, below the table"),
        (CLEAN + "Source: Forestry Office, Ely, 2024, page 3\n", "row 7, below the table"),
        (CLEAN + "TOTAL,,25.5\n\n* estimated\nSizes were taken in spring\n", "rows 9 to 10, below"),
    ],
)
def test_what_is_not_data_is_left_out_and_told(text, note):
    reading = parse(text)
    assert_frame_equal(reading.frame, EXPECTED)
    assert note in told(reading)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN + "Total,7,1.5\n",
        CLEAN + "Average,7,1.5\n",
        CLEAN.replace("yew", "") + "Average,7,1.5\n",
        CLEAN + "pine,,\n",
        CLEAN + ",,2.5\n",
        HEADER + "pine,,\n" + ROWS,
        HEADER + "pine,n/a,?\n" + ROWS,
        HEADER + "pine,about 7,2.5\n" + ROWS,
        HEADER + "pine,pending,pending\n" + ROWS,
        CLEAN + "pine,pending,pending\n",
        CLEAN.replace("elm", "pine,large,dear\nelm"),
    ],
)
def test_odd_rows_of_data_stay(text):
    frame = parse(text).frame
    assert (list(frame), len(frame)) == (list(EXPECTED), 6)


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        (ROWS, ["Column 1", "Column 2", "Column 3"], 5),
        ("pine,?,?\n" + ROWS, ["Column 1", "Column 2", "Column 3"], 6),
        ("Survey\n\n" + ROWS, ["Column 1", "Column 2", "Column 3"], 5),
        ("p,x\np,y\ne,x\np,x\ne,y\n", ["Column 1", "Column 2"], 5),
        ("2001,5\n2002,7\n2003,6\n", ["Column 1", "Column 2"], 3),
        ("class,cap\np,x\np,y\ne,x\n", ["class", "cap"], 3),
        ("name,2019,2020\n" + ROWS, ["name", "2019", "2020"], 5),
        ("name,2023-01-31,2023-02-28\n" + ROWS, ["name", "2023-01-31", "2023-02-28"], 5),
        ("name,1st,2nd\n" + ROWS, ["name", "1st", "2nd"], 5),
        (",0,1\n0,5.5,7\n1,3.5,2\n2,1.5,9\n", ["Column 1", "0", "1"], 3),
        ("0,1,2\n5.5,7,1\n3.5,2,8\n", ["0", "1", "2"], 2),
        (" a ,,a\n" + ROWS, ["a", "Column 2", "a (2)"], 5),
        ("x,y\n" + "1,2\n", ["x", "y"], 1),
        ("na,x\n1,2\n3,4\n", ["na", "x"], 2),
        ("x\n1\n2\n", ["x"], 2),
        ("order,n\n#101,5\n#102,7\n#103,2\n", ["order", "n"], 3),
        ("#,name\n1,ash\n2,elm\n", ["#", "name"], 2),
        ("Name:,Size:\nash,1\nelm,2\n", ["Name:", "Size:"], 2),
        ("colour,name\n#f00,red\n#00f,blue\n#0f0,green\n", ["colour", "name"], 3),
        (",sex\n7,F\n8,M\n9,F\n", ["Column 1", "sex"], 3),
        ("race,loss\nWhite,1902\nWhite,0\nWhite,0\n", ["race", "loss"], 3),
        ("Report\nBy,Jo\n\nclass,cap\np,x\np,y\ne,x\n", ["class", "cap"], 3),
        ("class,cap\n\np,x\np,y\ne,x\np,y\n", ["class", "cap"], 4),
        ("; by Ann, Bob and others\n;\n1,2\n3,4\n5,6\n", ["Column 1", "Column 2"], 3),
        ("1,,2\n3,,4\n", ["Column 1", "Column 3"], 2),
        ("#id,size\n1,2\n3,4\n", ["#id", "size"], 2),
        ("size,price\n" + ROWS, ["Column 1", "size", "price"], 5),
        ("price\n1,5\n2,25\n3,5\n", ["price"], 3),
        ("full name\nAnn Lee\nBob Ray\n", ["full name"], 2),
        ("tags,n\na;b,1\nc;d,2\ne;f,3\n", ["tags", "n"], 3),
    ],
)
def test_headers(text, names, rows):
    frame = parse(text).frame
    assert (list(frame), len(frame)) == (names, rows)


def test_given_rows_overrule_the_guesses():
    reading = parse("Title\n" + CLEAN + "Total,74,25.5\n", header_row=2, first_row=4, last_row=8)
    assert reading.frame.name.tolist() == ["elm", "fir", "oak", "yew", "Total"]
    assert parse(CLEAN, header_row=0).frame.shape == (6, 3)
    assert parse("Title\n" + CLEAN, first_row=4, last_row=5).frame.name.tolist() == ["elm", "fir"]


def test_the_guesses_read_the_same_table_when_given():
    text = "Title\n\n" + CLEAN.replace(",", ";").replace(".", ",") + "\nSource: us\n"
    guessed = parse(text).options
    assert guessed == ReadOptions(None, "utf-8", ";", ",", None, header_row=3, first_row=4, last_row=8)
    assert_frame_equal(read(Pasted(text), guessed).frame, EXPECTED)


def test_short_rows_are_padded_and_told():
    reading = parse(CLEAN.replace("fir,3,10.5", "fir,3"))
    assert reading.frame.price.isna().tolist() == [False, False, True, False, False]
    assert "too few values in row 4" in told(reading)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("fir", "fir, silver"), "Row 4 has 4 values for 3 columns"),
        (CLEAN.replace("fir", '"fir'), "Row 4 opens a quotation mark"),
        (CLEAN + "pine,7", "cut off: it ends in row 7, after 2 of 3 values.*last_row to 6"),
        (HEADER, "no rows of data"),
        (" \n\n", "empty"),
        (",,\n,,\n", "no rows of data"),
    ],
)
def test_broken_tables_are_refused_with_the_place(text, message):
    with pytest.raises(FileError, match=message):
        parse(text)


def test_a_refused_file_can_still_be_previewed():
    preview = peek(Pasted("Title\n" + CLEAN.replace("fir", "fir, silver")))
    assert preview.rows[4] == ["fir", "silver", "3", "10.5"]
    assert (preview.options.separator, preview.options.header_row) == (",", 2)


def with_subtotals(label="{} Total", grand="Grand Total"):
    lines, sums = ["region,kind,units,price"], []
    for region in ("North", "South", "East"):
        units = [len(region) + n for n in range(4)]
        lines += [f"{region},{'ab'[n % 2]},{count},{count * 1.5}" for n, count in enumerate(units)]
        lines.append(f"{label.format(region)},,{sum(units)},{sum(units) * 1.5}")
        sums.append(sum(units))
    return "\n".join([*lines, *[f"{grand},,{sum(sums)},{sum(sums) * 1.5}"] * bool(grand), ""])


@pytest.mark.parametrize(
    "text",
    [with_subtotals(), with_subtotals("Subtotal", ""), with_subtotals("{} Ergebnis", "Gesamtergebnis")],
)
def test_subtotals_are_left_out_unless_they_are_kept(text):
    reading = parse(text)
    assert reading.frame.region.tolist() == ["North"] * 4 + ["South"] * 4 + ["East"] * 4
    assert "subtotals" in told(reading)
    assert len(parse(text, totals="keep").frame) == text.count("\n") - 1


def test_a_subtotal_below_a_group_that_has_none_is_left_out_too():
    frame = parse(with_subtotals().replace("East,a,4", "Isles,a,50,75\nEast,a,4")).frame
    assert frame.region.tolist()[8:] == ["Isles"] + ["East"] * 4


def test_a_name_with_the_word_total_is_no_subtotal():
    assert len(parse(HEADER + (ROWS + "Total Wine,7,1.5\n") * 3).frame) == 18
    frame = parse(with_subtotals().replace("South,b,6", "Total Wine,b,6")).frame
    assert (len(frame), frame.region[5]) == (12, "Total Wine")


@pytest.mark.parametrize("ids", ["", ",".join(f'"{{""ImportId"":""{key}""}}"' for key in "abc") + "\n"])
def test_a_questionnaires_descriptions_are_not_answers(ids):
    reading = parse(HEADER + "Which tree?,How tall is it?,What did it cost?\n" + ids + ROWS)
    assert_frame_equal(reading.frame, EXPECTED)
    assert "below the header: 'Which tree?" in told(reading)


def test_a_question_that_spans_columns_is_joined_to_its_options():
    text = "ID,Do you cycle?,Which do you own?,,Age\n,Response,Bike,Car,Response\n"
    text += "".join(f"{n},Yes,{'Bike' * (n % 2)},{'Car' * (n % 3 > 0)},{20 + n % 7}\n" for n in range(30))
    reading = parse(text)
    names = ["ID", "Do you cycle?", "Which do you own? - Bike", "Which do you own? - Car", "Age"]
    assert (list(reading.frame), len(reading.frame)) == (names, 30)
    assert_frame_equal(read(Pasted(text), reading.options).frame, reading.frame)
    assert list(read(Pasted(text), schema=Schema.learn(reading.frame)).frame) == names


def test_a_two_row_header_is_found_above_a_first_answer_with_many_gaps():
    things = ["Bike", "Car", "Boat", "Van", "Kayak", "Sledge", "Cart"]
    text = f"ID,Owns{',' * len(things)}Sex\n,{','.join(things)},Response\n1{',' * len(things)},F\n"
    frame = parse(text + "".join(f"{n},{','.join(things)},M\n" for n in range(2, 30))).frame
    assert (list(frame), len(frame)) == (["ID", *(f"Owns - {each}" for each in things), "Sex"], 29)


def test_values_lined_up_with_spaces_and_a_tab():
    frame = parse("".join(f'{n}.0   {n % 3}   30{n}.5\t"make {n} model"\n' for n in range(9))).frame
    assert frame.iloc[1].tolist() == [1, 1, 301.5, "make 1 model"]
