"""How each function of the formula language is called, for the editor, the messages and the manual."""

# By topic: how to write it, and what it gives.
USAGE: dict[str, dict[str, str]] = {
    "Numbers": {
        "abs(x)": "x without its sign.",
        "sign(x)": "−1, 0 or 1.",
        "round(x, digits)": "x rounded, with halves away from zero. The digits may be left out.",
        "floor(x)": "x rounded down.",
        "ceil(x)": "x rounded up.",
        "mod(x, y)": "The remainder of x / y, with the sign of y.",
        "power(x, y)": "x to the power y.",
        "sqrt(x)": "The square root.",
        "exp(x)": "e to the power x.",
        "log(x)": "The natural logarithm.",
        "log10(x)": "The logarithm to base 10.",
        "log2(x)": "The logarithm to base 2.",
        "min(a, b, …)": "The smallest number, or the earliest date.",
        "max(a, b, …)": "The largest number, or the latest date.",
    },
    "Conditions": {
        "if(condition, a, b)": "a if the condition holds, b if it does not, and missing if it is missing.",
        "coalesce(a, b, …)": "The first value that is not missing.",
        "nullif(a, b)": "a, but missing where it equals b.",
        "is_missing(x)": "Whether x is missing.",
    },
    "Dates": {
        "year(date)": "The year.",
        "quarter(date)": "The quarter, from 1 to 4.",
        "month(date)": "The month, from 1 to 12.",
        "day(date)": "The day of the month.",
        "weekday(date)": "From 1 for Monday to 7 for Sunday.",
        "hour(date)": "The hour of a date or a time of day, from 0 to 23.",
        "minute(date)": "The minute, from 0 to 59.",
        "date(x)": "A date without its time of day. date(2024, 1, 31) is that date.",
        "days(end, start)": "The days between two dates, or in a duration, with any fraction.",
        "hours(end, start)": "The hours between two dates, or in a duration.",
        "minutes(end, start)": "The minutes between two dates, or in a duration.",
        "seconds(end, start)": "The seconds between two dates, or in a duration.",
        "datedif(start, end, 'Y')": "The complete years (Y), months (M) or days (D), as for an age.",
        "datediff('month', start, end)": "How often a new year, quarter, month, week, day or hour began.",
    },
    "Text": {
        "contains(text, 'part')": "Whether the text has this part.",
        "starts_with(text, 'part')": "Whether the text starts with this part.",
        "ends_with(text, 'part')": "Whether the text ends with this part.",
        "length(text)": "The number of characters.",
        "left(text, n)": "The first n characters.",
        "right(text, n)": "The last n characters.",
        "mid(text, start, n)": "n characters from a position, which counts from 1.",
        "text_before(text, '@')": "The text before the first such mark, and missing if there is none.",
        "text_after(text, '@')": "The text after the first such mark, and missing if there is none.",
        "replace(text, 'old', 'new')": "The text with one part in place of another.",
        "concat(a, b, …)": "The texts, joined.",
        "lower(text)": "The text in lower case.",
        "upper(text)": "The text in upper case.",
        "trim(text)": "The text without spaces around it.",
        "text(x)": "A number as text.",
        "number(text)": "Text as a number, and missing where it is none.",
    },
}
# By a function's name: how to call it, and what it gives.
FUNCTION_HELP = {
    usage.partition("(")[0]: (usage, about) for topic in USAGE.values() for usage, about in topic.items()
}
