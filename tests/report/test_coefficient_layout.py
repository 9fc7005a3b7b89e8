from colsel_lint.report.coefficient_layout import coefficient_table

ESTIMATE = {"estimate": 0.5, "naive_low": 0.1, "naive_high": 0.9, "naive_p": 0.014}


def table_of(*levels):
    term = {"column": "smoking", "term": "smoking", "naive_p": 0.014, "forced": True, "selected": 1.0, "levels": levels}
    return coefficient_table({"coefficients": [term], "effect": "odds ratio", "half_samples": 40}, most_lines=20)


def test_a_category_with_two_levels_takes_one_line():
    table = table_of({"level": "No", "reference": True}, {"level": "Yes", **ESTIMATE})
    assert [(line.name, line.cells) for line in table.lines] == [
        ("smoking: Yes against No", ["1.65", "1.11 to 2.46", "0.014", "forced"])
    ]
    assert not any("several lines" in footnote for footnote in table.footnotes)


def test_a_category_with_more_levels_has_a_line_for_each_below_its_joint_test():
    table = table_of({"level": "No", "reference": True}, {"level": "Former", **ESTIMATE}, {"level": "Now", **ESTIMATE})
    assert [(line.name, line.cells[0]) for line in table.lines] == [
        ("smoking", ""),
        ("No", "reference"),
        ("Former", "1.65"),
        ("Now", "1.65"),
    ]
    assert any("several lines" in footnote for footnote in table.footnotes)
