import pytest
from table_support import opened, saved

from colsel_lint.errors import InputError

DATA = "".join(f"r{row},{row * 1.5},{row % 7},{row % 5 + 0.25},{row * row}\n" for row in range(30))
NAMES = "id,height,weight,price,cost\n"


@pytest.mark.parametrize(
    ("top", "names"),
    [
        ("who,body,body,money,money\n" + NAMES, NAMES),
        (",body,,money,\n" + NAMES, NAMES),
        ("id,body,,price,cost\n,height,weight,,\n", NAMES),
        ("id,body,body,money,money\n,mean,sd,mean,sd\n", "id,body mean,body sd,money mean,money sd"),
        (",body,,money,\nid,mean,sd,mean,sd\n", "id,body mean,body sd,money mean,money sd"),
        ("id,sales,sales,cost,cost\n,2019,2020,2019,2020\n", "id,sales 2019,sales 2020,cost 2019,cost 2020"),
        (NAMES + "text,cm,kg,(net),EUR\n", NAMES),
        (NAMES + "Who,How tall are you?,How much do you weigh?,What did you pay?,Cost\n{a},{b},{c},{d},{e}\n", NAMES),
    ],
)
def test_two_header_rows(tmp_path, top, names):
    table = opened(saved(tmp_path, top + DATA))
    assert (list(table.columns), table.rows) == (names.strip().split(","), 30)
    assert table.assumptions


def test_two_rows_that_could_each_be_the_header(tmp_path):
    path = saved(tmp_path, "V1,V2,V3,V4,V5\n" + NAMES + DATA)
    with pytest.raises(InputError, match="lines 1 and 2 both look like a header; set header"):
        opened(path)
    tables = [opened(path, header=line) for line in (1, 2)]
    assert [(next(iter(table.columns)), table.rows) for table in tables] == [("V1", 30), ("id", 30)]


@pytest.mark.parametrize(
    ("between", "line"),
    [
        ("\nitem,fuel,toll,wage,sum\n", 33),
        (",,,,\nCosts,,,,\nitem,fuel,,,\n", 34),
        ("item,fuel,toll,wage,sum\n", 32),
        ("\nitem,fuel\n", 33),
    ],
)
def test_a_second_table_is_named(tmp_path, between, line):
    with pytest.raises(InputError, match=f":{line}: .*a second table"):
        opened(saved(tmp_path, NAMES + DATA + between + DATA))


@pytest.mark.parametrize("row", ["r,refused,refused,refused,refused\n", "\nr,tall,unknown,5,6\n", "r,absent,sick,,\n"])
def test_a_row_of_answers_in_words_is_data(tmp_path, row):
    assert opened(saved(tmp_path, NAMES + DATA + row + DATA)).rows == 61
