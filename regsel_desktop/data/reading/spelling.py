"""How people write one number, duration, date or missing value."""

import contextlib
import re
import unicodedata
from datetime import datetime, timedelta
from math import isfinite, isnan, nan
from typing import NamedTuple

MAX_NUMBER_LENGTH = 300
HOURS = ":"  # the unit of a duration or a time of day
# Each of these means "no value" among numbers. Among words, most could be a level.
MISSING_CODES = frozenset(
    {"na", "n/a", "n.a.", "nan", "null", "missing", "unknown", "\\n", ".", "..", "-", "--", "–", "—", "?"}
)
ERROR = re.compile(
    r"#(N/[AD]|NV|DIV/0!|(VALUE|REF|NUM|NULL|SPILL|CALC|FIELD|BLOCKED|CONNECT|BUSY|UNKNOWN|PYTHON|ERROR)!|NAME\?"
    r"|(WERT|BEZUG|ZAHL|VALEUR|NOMBRE)!|NOM\?|¡[A-Z/0]+!|GETTING_DATA)|Err:\d{3}"
)
_INVISIBLE = "\0\x1a\u200b\u200e\u200f\u2060\ufeff"
_ASCII_FORMS = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans("−–’", "--'")

_PLAIN = re.compile(r"-?[0-9]+(?P<decimals>\.[0-9]+)?")
WITH_POINT_ALONE = re.compile(r"-?[0-9]{1,20}\.(?:[0-9]{4,20}|[0-9][0-9]?)")  # three digits may be thousands
_GROUPED_BY_POINT = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{3}")
_CURRENCY = r"(?:US|[ACR]|AU|CA|NZ|HK)?\$|[€£¥￥₹₩₽₺₪₫₱฿]|USD|EUR|GBP|CHF|CAD|AUD|JPY|SEK|NOK|DKK|kr\.?|zł|Kč"
_DRESSED = re.compile(
    rf"(?P<sign>[-+(])? ?(?:(?P<before>{_CURRENCY}) ?(?P<late_sign>[-+(])?)?(?P<digits>[0-9.,][0-9.,' ]*?)"
    rf"(?:[eE](?P<exponent>[-+]?[0-9]{{1,4}}))?(?P<close>[-)])? ?(?P<after>%|{_CURRENCY})?(?P<late_close>\))?"
)
CURRENCY = re.compile(_CURRENCY)
_ACCOUNTING_ZERO = re.compile(rf"({_CURRENCY}) ?-|- ?({_CURRENCY})")
# The third form is the Indian 12,34,567.
_WITH_POINT = re.compile(r"(\d+|[1-9]\d{0,2}([,' ])\d{3}(\2\d{3})*|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?|\.\d+")
_WITH_COMMA = re.compile(r"(\d+|[1-9]\d{0,2}([.' ])\d{3}(\2\d{3})*)(,\d+)?|,\d+")


class NumberReadings(NamedTuple):
    """A text's value with each decimal mark; NaN where it is not a finite number with that mark."""

    with_point: float
    with_comma: float
    unit: str = ""  # any currency or percent sign, or HOURS

    @property
    def is_number(self) -> bool:
        return not (isnan(self.with_point) and isnan(self.with_comma))


class DateReadings(NamedTuple):
    """A text as days since 1970, in each order; NaN where there is no such date."""

    day_first: float
    month_first: float
    short_year: float = nan  # the year, if it is written with two digits


_NO_NUMBER = NumberReadings(nan, nan)
_NO_DATE = DateReadings(nan, nan)


def tidy(text: str) -> str:
    """Without the spaces around it, and with one spelling for each accent."""
    return unicodedata.normalize("NFC", text.strip().strip(_INVISIBLE).strip())


def is_missing_code(text: str) -> bool:
    return text.lower() in MISSING_CODES or ERROR.fullmatch(text) is not None


def is_number(text: str) -> bool:
    """Whether the text is a number with either decimal mark."""
    return read_number(text).is_number


def is_date(text: str) -> bool:
    """Whether the text is a date with either the day or the month first."""
    readings = read_date(text)
    return not (isnan(readings.day_first) and isnan(readings.month_first))


def read_number(text: str) -> NumberReadings:
    if len(text) > MAX_NUMBER_LENGTH:
        return _NO_NUMBER
    if plain := _PLAIN.fullmatch(text):
        value = float(text)
        if not plain["decimals"]:
            return NumberReadings(value, value)
        if _GROUPED_BY_POINT.fullmatch(text):
            return NumberReadings(value, float(text.replace(".", "")))
        return NumberReadings(value, nan)
    if ":" in text or "PT" in text:
        hours = read_duration(text)
        return _NO_NUMBER if hours is None else NumberReadings(hours, hours, HOURS)
    if text[:1].isalpha() and not CURRENCY.match(text):  # most words end here
        return _NO_NUMBER
    if not text.isascii():
        text = text.translate(_ASCII_FORMS)
    return _read_dressed_number(" ".join(text.split()))


def _read_dressed_number(text: str) -> NumberReadings:
    """As `read_number`, for one with grouped digits, brackets, an exponent, or a currency or percent sign."""
    parts = _DRESSED.fullmatch(text)
    if not parts:
        if zero := _ACCOUNTING_ZERO.fullmatch(text):
            return NumberReadings(0.0, 0.0, unit=zero[1] or zero[2])
        return _NO_NUMBER
    sign, before, late_sign, digits, exponent, close, after, late_close = parts.groups("")
    signs = sign + late_sign + close + late_close
    if signs not in ("", "+", "-", "()") or (before and after):
        return _NO_NUMBER
    # A trailing minus is an accountant's in 12.50- and a teacher's in 2-.
    if close == "-" and digits.isdigit():
        return _NO_NUMBER
    # Moving the exponent keeps a percentage correctly rounded, which dividing by 100 would not.
    power = int(exponent or 0)
    if after == "%":
        power -= 2
    minus = "-" if signs in ("-", "()") else ""
    unspaced = minus + digits.replace(" ", "").replace("'", "")
    with_point = nan
    if _WITH_POINT.fullmatch(digits):
        with_point = _finite_number(unspaced.replace(",", ""), power)
    with_comma = nan
    if _WITH_COMMA.fullmatch(digits):
        with_comma = _finite_number(unspaced.replace(".", "").replace(",", "."), power)
    return NumberReadings(with_point, with_comma, unit=before or after)


def _finite_number(digits: str, power_of_ten: int) -> float:
    """NaN if it overflows."""
    value = float(f"{digits}e{power_of_ten}")
    return value if isfinite(value) else nan


_CLOCK = re.compile(
    r"(?P<sign>-)?(?:(?P<days>\d{1,5}) (?:days?,? )?)?(?P<hours>\d{1,7}):(?P<minutes>[0-5]\d)"
    r"(?::(?P<seconds>[0-5]\d))?(?:[.,](?P<fraction>\d+))? ?(?P<half>[ap]m)?",
    re.ASCII | re.IGNORECASE,
)
# ISO 8601, as OpenDocument stores a day or more.
_ISO_DURATION = re.compile(r"(?P<sign>-)?PT(?P<hours>\d{1,7})H(?P<minutes>\d\d?)M(?P<seconds>\d\d?(\.\d+)?)S", re.ASCII)


def read_duration(text: str) -> float | None:
    """The hours in a duration such as 26:30:00, or since midnight in a time of day. 1:30 is an hour and a half."""
    if parts := _CLOCK.fullmatch(text):
        hours = _hour(parts["hours"], (parts["half"] or "").lower()) + 24 * int(parts["days"] or 0)
        seconds = 3600 * hours + 60 * int(parts["minutes"]) + int(parts["seconds"] or 0)
        fraction = float(f"0.{parts['fraction'] or 0}")
        if parts["fraction"] and not parts["seconds"]:  # 2:03.6 can only be minutes and seconds
            seconds //= 60
        total = seconds + fraction
    elif parts := _ISO_DURATION.fullmatch(text):
        total = 3600 * int(parts["hours"]) + 60 * int(parts["minutes"]) + float(parts["seconds"])
    else:
        return None
    return -total / 3600 if parts["sign"] else total / 3600


def duration_text(duration: timedelta) -> str:
    """As a spreadsheet shows it, such as 26:30:00."""
    minutes, rest = divmod(abs(duration), timedelta(minutes=1))
    sign = "-" if duration < timedelta(0) else ""
    seconds = f"{rest.total_seconds():09.6f}".rstrip("0").removesuffix(".")
    return f"{sign}{minutes // 60:02}:{minutes % 60:02}:{seconds}"


def _hour(digits: str, half: str | None) -> int:
    """On a clock of 24 hours."""
    if half == "am":
        return int(digits) % 12
    if half == "pm":
        return int(digits) % 12 + 12
    return int(digits)


_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:length]: month for month, name in enumerate(_MONTH_NAMES.split(), 1) for length in (3, 4, 9)}
_DATE = re.compile(
    r"(?P<first>\d{1,4}|[a-z]{3,9})(?P<mark>[-/. ]) ?(?P<second>\d\d?|[a-z]{3,9}),?(?P=mark) ?(?P<third>\d{1,4})"
    r"(?:(?:t|,? )(?P<hour>\d\d?):(?P<minute>[0-5]\d)(?::(?P<seconds>[0-5]\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|(?P<zone>[-+]\d\d):?(?P<zone_minutes>\d\d)?)?)?",
    re.ASCII,
)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d:\d\d)?")
_EPOCH = datetime(1970, 1, 1)
_MONTH = "|".join(_MONTHS)
_PERIOD = re.compile(
    rf"((fy|[qh]\d|({_MONTH})(-({_MONTH}))?)[- ]?)?(1[89]|20)\d\d([-/]\d\d(\d\d)?|[- :]?([qhmw]\d\d?|{_MONTH}))?"
    rf"|(q\d|{_MONTH})[- ]\d\d",
    re.IGNORECASE,
)


def is_period(text: str) -> bool:
    """Whether it is a date, a year, or such as 2019 Q1, 2019M01, 2019/20 or Mar-May 2019."""
    return _PERIOD.fullmatch(text) is not None or is_date(text)


def read_date(text: str, last_year: int = 2068) -> DateReadings:
    """A year of two digits is taken from the hundred years that end with `last_year`."""
    if _ISO_DATE.fullmatch(text):  # the commonest form takes a shorter way
        with contextlib.suppress(ValueError):
            days = (datetime.fromisoformat(text) - _EPOCH).total_seconds() / 86400
            return DateReadings(days, days)
    parts = _DATE.fullmatch(text.lower())
    if not parts:
        return _NO_DATE
    first, mark, second, third = parts.group("first", "mark", "second", "third")
    if len(first) == 4 and first.isdigit():
        days = _days(int(first), second, third, parts)
        return DateReadings(days, days)
    if len(third) not in (2, 4):
        return _NO_DATE
    year = int(third)
    short_year = nan
    if len(third) == 2:
        short_year = year
        year = last_year - (last_year - year) % 100
    if first.isalpha():
        days = _days(year, first, second, parts)
        return DateReadings(days, days, short_year)
    if second.isalpha():
        days = _days(year, second, first, parts)
        return DateReadings(days, days, short_year)
    is_version = mark != "/" and len(third) == 2 and len(first + second) < 4  # such as 1.2.10
    if mark == " " or is_version:
        return _NO_DATE
    day_first = _days(year, second, first, parts)
    month_first = nan if mark == "." else _days(year, first, second, parts)
    return DateReadings(day_first, month_first, short_year)


def _days(year: int, month: str, day: str, time: re.Match[str]) -> float:
    """Days since 1970 in UTC, or NaN if there is no such date."""
    hour = _hour(time["hour"] or "0", time["half"])
    zone = time["zone"] or "+0"
    zone_sign = zone[0]
    zone_offset = timedelta(hours=int(zone), minutes=int(zone_sign + (time["zone_minutes"] or "0")))
    past_the_hour = timedelta(minutes=int(time["minute"] or 0), seconds=float(time["seconds"] or 0))
    try:
        start = datetime(year, _MONTHS.get(month) or int(month), int(day), hour)
    except ValueError:
        return nan
    return (start - _EPOCH + past_the_hour - zone_offset) / timedelta(days=1)
