"""Numbers and amounts of money, in the spellings that people use."""

import math
import re
from decimal import Decimal

EXACT = 2**53  # from here up, a float cannot hold every whole number
CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥￥₹₩₽₺₪฿¢元円]|USD|EUR|GBP|JPY|CNY|CHF|CAD|AUD|INR|zł|kr\.?)"
AMOUNT = re.compile(
    rf"(?P<before>[-+(]?) ?{CURRENCY}? ?(?P<sign>[-+(]?)(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?)"
    rf"(?P<power>[eE][-+]?\d+)? ?(?:{CURRENCY}|%)?(?P<after>[-)]?)"
)
DIGITS = {  # by decimal mark: ungrouped, in threes, or in lakhs
    ".": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[,' ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d*)?"),
    ",": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[.' ]\d{3})+)(?:,\d*)?"),
}
TYPOGRAPHY = str.maketrans("−–—’\u00a0\u202f\u2009．，％－", "---'   .,%-")
NO_AMOUNT = re.compile(rf"{CURRENCY} *-|- *{CURRENCY}")  # how accountants write zero
NO_CENTS = re.compile(r"(?<=\d)[.,]--?(?=\D*$)")  # 12,- is twelve, and not negative
FLAG = re.compile(r"(?<=\d) [bcdefnprsuz]{1,3}$")  # Eurostat's, such as p for provisional
CREDIT_OR_DEBIT = re.compile(r"(?<![a-z]) ?([CD]R)\.?$", re.I)


class Percentage(float):
    """A spreadsheet's cell that holds 0.3 and shows 30%."""

    def __str__(self) -> str:
        return f"{100 * self:.15g}%"  # a spreadsheet keeps 15 digits


def loses_digits(text: str) -> bool:
    """Whether this is a whole number with more digits than a float gives back."""
    found = re.fullmatch(r"[-+]?(\d[\d,.' ]*?)(?:[.,]00?)?", text)
    digits = re.sub(r"\D", "", found[1]) if found else "0"
    return Decimal(repr(float(digits))) != Decimal(digits)


def read_number(text: str, decimal: str = ".", grouped: bool = True) -> float:
    """`-1.5`, `$1,200`, `(30)` or `12,5 %`; NaN for anything else.

    A number that makes sense only with the other decimal mark is read with that one.
    """
    text = text if text.isascii() else text.translate(TYPOGRAPHY)
    if "-" in text:
        text = "0" if NO_AMOUNT.fullmatch(text) else NO_CENTS.sub("", text)
    found = AMOUNT.fullmatch(text)
    signs = found["before"] + found["sign"] + found["after"] if found else ""
    if not found or signs not in ("", "+", "-", "()"):
        return math.nan
    digits, other = found["digits"], "," if decimal == "." else "."
    if not DIGITS[decimal].fullmatch(digits):
        if not DIGITS[other].fullmatch(digits):
            return math.nan
        decimal, other = other, decimal
    elif not grouped and other in digits and DIGITS[other].fullmatch(digits):
        return math.nan
    plain = digits.replace(other, "").replace(" ", "").replace("'", "").replace(decimal, ".")
    value = float(plain + (found["power"] or ""))
    return -value if signs in ("-", "()") else value
