import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from glassboost_app import text


@pytest.mark.parametrize(
    ("value", "shown"),
    [(0.41087, "0.4109"), (-12345.6, "−12,346"), (-0.0, "0"), (2.5e-9, "2.5×10⁻⁹"), (3e12, "3T")],
)
def test_numbers_have_four_digits(value, shown):
    assert text.number(value) == shown


@settings(derandomize=True, deadline=None)
@given(
    st.integers(-500, 500) | st.integers(-(10**10), 10**10), st.sampled_from([1, 2, 5]), st.integers(-9, 16)
)
def test_neighbouring_ticks_never_read_the_same(place, unit, power):
    step = unit * 10.0**power
    assert text.tick(place * step, step) != text.tick((place + 1) * step, step)


def test_a_tick_has_one_letter_at_most():
    assert [text.tick(1.7e9 + 2000, 2000), text.tick(-2.5e6, 5e5)] == ["1,700,002k", "−2.5M"]


def test_a_little_is_not_shown_as_none_nor_most_as_all():
    assert [text.percent(share) for share in (0, 1e-6, 0.25, 0.99999, 1)] == [
        "0%",
        "<0.1%",
        "25%",
        ">99.9%",
        "100%",
    ]


def test_a_typed_comma_is_read_only_where_it_has_one_meaning():
    assert [text.read_number(typed, "y") for typed in ("−2,5", "0,125", "1,000,000")] == [-2.5, 0.125, 1e6]
    assert text.read_number("1,500", "Rounds", is_whole=True) == 1500
    with pytest.raises(ValueError, match=r"as 1500 or as 1\.500"):
        text.read_number("1,500", "y")


def test_the_scores_of_runs_line_up():
    assert [text.fine_score(each) for each in (0.78, 0.78123, -0.5, 1234.5678)] == [
        "0.7800",
        "0.7812",
        "−0.5000",
        "1,235",
    ]
