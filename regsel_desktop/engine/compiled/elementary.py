"""The exponential and the logarithm of a vector, right to a few units in the last place."""

import math

from regsel_desktop.engine.compiled.kernel import inlined
from regsel_desktop.engine.compiled.simd import Vector, binary_exponent, larger, power_of_two, repeat, where_less

MIN_POWER = -300.0
MAX_POWER = 300.0  # its exponential can still be squared
ROUNDER = 1.5 * 2.0**52  # adding it and taking it away leaves the nearest whole number
LOG_TWO = math.log(2)
# The same in two parts, of which the first has a whole multiple without rounding.
LOG_TWO_HEAD = 6.93147180369123816490e-01
LOG_TWO_TAIL = 1.90821492927058770002e-10
EXP_SERIES = tuple(1 / math.factorial(power) for power in range(12, -1, -1))
ATANH_SERIES = tuple(2 / power for power in range(19, 0, -2))


@inlined
def smaller(left: Vector, right: Vector) -> Vector:
    return where_less(left, right, left, right)


@inlined
def exp(power: Vector) -> Vector:
    """Of the power, held between its limits."""
    power = smaller(larger(power, repeat(MIN_POWER)), repeat(MAX_POWER))
    twos = (power * repeat(1 / LOG_TWO) + repeat(ROUNDER)) - repeat(ROUNDER)
    rest = power - twos * repeat(LOG_TWO_HEAD) - twos * repeat(LOG_TWO_TAIL)
    series = repeat(EXP_SERIES[0])
    for place in range(1, len(EXP_SERIES)):
        series = series * rest + repeat(EXP_SERIES[place])
    return series * power_of_two(twos)


@inlined
def log1p(value: Vector) -> Vector:
    """The logarithm of 1 plus a value that is not negative."""
    one = repeat(1.0)
    twos = binary_exponent((one + value) * repeat(math.sqrt(2.0)))
    scale = power_of_two(repeat(0.0) - twos)
    rest = value * scale + (scale - one)
    ratio = rest / (rest + repeat(2.0))
    square = ratio * ratio
    series = repeat(ATANH_SERIES[0])
    for place in range(1, len(ATANH_SERIES)):
        series = series * square + repeat(ATANH_SERIES[place])
    return series * ratio + twos * repeat(LOG_TWO)
