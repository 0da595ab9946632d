import numpy as np

from anyclust.core.printing import format_table


def test_numbers_go_to_the_right_and_text_to_the_left():
    rows = [("a\nb", 1, np.float32(0.123456), None), ("long", np.int64(20000), 123456.7, "best")]
    assert format_table(["name", "k", "score", ""], rows).splitlines() == [
        "name      k   score",
        "a b       1  0.1235",
        "long  20000  123457  best",
    ]


def test_a_table_with_no_rows_is_its_headings():
    assert format_table(["a", "b"], []) == "a  b"
