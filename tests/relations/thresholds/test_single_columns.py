"""Constants, identifiers and codes for missing values."""

import numpy as np
from relations.thresholds.probes import ROWS, findings, first_rows, says, threshold
from search_samples import random


def fires(rule, values):
    return bool(findings({"v": values}, only=[rule]))


@threshold("unusable_columns.FLOAT_NOISE", yes=7.9e-14, no=1.4e-13)
def test_a_column_that_varies_only_by_float_error_is_constant(value, expected):
    assert fires("constant-column", 1 + np.arange(50) % 2 * value) == expected


def serial(first, rows=200, spacing=1):
    return first + random(5).permutation(rows * spacing)[:rows]


@threshold("unusable_columns.FEWEST_ROWS", yes=13, no=7)
def test_a_row_number_needs_a_few_rows(value, expected):
    assert fires("identifier-column", serial(1, rows=value)) == expected


@threshold("unusable_columns.NEARLY_ALL", yes=92, no=84)
def test_a_named_identifier_is_a_label_if_nearly_all_its_values_differ(value, expected):
    assert says("order_id has", {"order_id": np.arange(100) % value}) == expected


@threshold("unusable_columns.LOWEST_SERIAL", yes=1_333, no=743)
def test_serial_numbers_start_high(value, expected):
    assert fires("identifier-column", serial(value)) == expected


@threshold("unusable_columns.HIGHEST_START", yes=7, no=13)
def test_a_count_with_numbers_left_out_starts_low(value, expected):
    assert fires("identifier-column", value + 6 * serial(0)) == expected


@threshold("unusable_columns.FEWEST_EXPECTED_REPEATS", yes=7, no=12)
def test_serial_numbers_lie_too_close_to_be_distinct_by_chance(value, expected):
    assert fires("identifier-column", serial(5_000, spacing=value)) == expected


@threshold("unusable_columns.YEARS", yes=[1_499, 2_102], no=[1_500, 2_101])
def test_a_hundred_years_are_no_serial_numbers(value, expected):
    assert fires("identifier-column", serial(value, rows=100)) == expected


def has_code(*codes, rows=20, others=ROWS, low=20, span=40):
    """Each code is on so many `rows`, beside `others` whose values cover a `span`."""
    real = np.resize(low + np.linspace(0, span, 11).round(), others)
    return fires("missing-value-code", np.append(np.repeat(codes, rows), real))


@threshold("missing_codes.MOST_CODES", yes=4, no=5)
def test_a_column_has_only_a_few_codes(value, expected):
    assert has_code(*range(1_000 - value, 1_000)) == expected


@threshold("missing_codes.FAR", yes=181, no=327)
def test_a_code_lies_far_from_the_other_values(value, expected):
    assert has_code(999, span=value) == expected


@threshold("missing_codes.FAR_BELOW_ZERO", yes=60, no=121)
def test_a_negative_code_may_lie_closer(value, expected):
    assert has_code(-1, span=value) == expected


@threshold("missing_codes.FAR_IF_RARE", yes=82, no=140)
def test_a_rare_code_must_lie_further(value, expected):
    assert has_code(999, rows=1, span=value) == expected


@threshold("missing_codes.FEWEST_ROWS", yes=4, no=2)
def test_a_code_on_a_few_rows_is_not_rare(value, expected):
    assert has_code(999, rows=value, span=150) == expected


@threshold("missing_codes.FEWEST_SINGLE_DIGIT_ROWS", yes=7, no=3)
def test_a_code_of_one_digit_needs_more_rows(value, expected):
    assert has_code(9, rows=value, low=0, span=1) == expected


@threshold("missing_codes.SINGLE_DIGIT", yes=-10, no=-9)
def test_a_code_of_two_digits_does_not(value, expected):
    assert has_code(value, rows=4) == expected


@threshold("missing_codes.FEWEST_OTHER_ROWS", yes=13, no=6)
def test_enough_other_rows_must_show_the_range(value, expected):
    assert has_code(999, others=value) == expected


@threshold("missing_codes.PRICE_LIST", yes=27, no=64)
def test_999_is_no_code_among_prices_that_end_in_nine(value, expected):
    prices = 10 + np.arange(100) * 0.5 + 0.49 * first_rows(value, rows=100)
    assert fires("missing-value-code", np.append(prices, [999] * 20)) == expected
