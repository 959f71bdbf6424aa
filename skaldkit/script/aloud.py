"""Text as a person reads it out. A voice knows plain numbers, but not money, times, years or Roman numerals."""

import regex
from num2words import num2words

EMOJI = regex.compile(  # a picture, with whatever colours or joins it; not the likes of © and ™
    r"(?:(?![©®™‼⁉])[\p{Extended_Pictographic}\p{Regional_Indicator}\p{Emoji_Modifier}]\u200d?"
    r"|[\ufe0e\ufe0f\u20e3\U000e0020-\U000e007f]\u200d?)+"
)
_UNITS = {
    "$": ("dollar", "dollars", "cent", "cents"),
    "€": ("euro", "euros", "cent", "cents"),
    "£": ("pound", "pounds", "penny", "pence"),
    "₹": ("rupee", "rupees", "paisa", "paise"),
    "¥": ("yen", "yen", "sen", "sen"),
}
_SCALES = {
    "k": "thousand",
    "m": "million",
    "mn": "million",
    "b": "billion",
    "bn": "billion",
    "tn": "trillion",
}
_AMOUNT = r"(?:\d{1,15}(?:,\d{3}){0,4}(?:\.\d+|,\d\d\b)?|\.\d\d)"
_SCALE = r"(?: ?(?P<scale>thousand|[mb]illion|trillion|[mbt]n|(?<! )[kmb])\b)?"
_SIGN = f"(?P<sign>[{''.join(_UNITS)}])"
_MONEY = regex.compile(
    rf"(?i)(?:\b(?:US|AU?|CA?|NZ|HK|S))?{_SIGN} ?(?:(?P<low>{_AMOUNT})[-–]{_SIGN}?)?(?P<amount>{_AMOUNT}){_SCALE}"
    rf"|\b(?P<amount>{_AMOUNT}){_SCALE} ?{_SIGN}(?! ?\d)"
)
_TIME = regex.compile(r"(?i)(?<![\d:])([01]?\d|2[0-3]):([0-5]\d)(?![\d:])(?= ?([ap]\.?m\b)?)")
_YEAR = r"(?:1[1-9]|20)\d\d"
_YEARS = regex.compile(rf"(?<![\w.,:/-])({_YEAR})(?:[-–]({_YEAR}|\d\d))?(['’]?s)?(?![\w%]|[.,:/-]\d)")
_COUNTS = regex.compile(
    r" (pixels|met(er|re)s|kilomet(er|re)s|miles|feet|tons|tonnes|years|days|hours|times|votes|pages|words)\b"
)
_ROMAN = {
    tens + ones: 10 * count + at
    for count, tens in enumerate(["", "X", "XX", "XXX", "XL", "L", "LX", "LXX"])
    for at, ones in enumerate(["", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"])
}
_NUMERAL = regex.compile(
    r"\b(\p{Lu}\p{L}+ |WW)(?!XL\b|L\b)([IVXL]+)\b(?!['’](?!s\b)|-\w|"
    r"(?<= I) (?:am|have|think|know|knew|told|said|met|saw|love|mean|do|can|will)\b)"
)
_COUNTED = regex.compile(
    r"War|Ww|Part|Chapter|Act|Scene|Volume|Book|Phase|Stage|Type|Class|Episode|Title|Mark"
)
_MONARCHS = regex.compile(
    r"Henry|Elizabeth|George|Edward|Charles|James|William|Richard|Mary|Louis|Philip|Felipe|Napoleon|Peter|Ivan|Paul|John"
    r"|Benedict|Leo|Pius|Gregory|Nicholas|Alexander|Catherine|Frederick|Wilhelm|Ramses|Ramesses|Carlos|Harald"
)


def without_emoji(text: str) -> str:
    return " ".join(EMOJI.sub(" ", text).split())


def in_english(text: str) -> str:
    text = _MONEY.sub(_money, text)
    text = _TIME.sub(_time, text)
    return _NUMERAL.sub(_numeral, _YEARS.sub(_years, text))


def _money(found: regex.Match[str]) -> str:
    unit, units, cent, cents = _UNITS[found["sign"]]
    amount = regex.sub(r"^\.", "0.", regex.sub(r",(\d\d)$", r".\1", found["amount"]))
    whole, _, part = amount.partition(".")
    if regex.search(r"(?i)\ban? $", found.string[max(0, found.start() - 6) : found.start()]):
        units = unit  # a 20 million dollar deal
    if found["scale"] or found["low"] or len(part) not in (0, 2):
        scale = (found["scale"] or "").lower()
        return " ".join(
            filter(
                None,
                [found["low"] and f"{found['low']} to", amount, _SCALES.get(scale, scale), units],
            )
        )
    counts = [(int(whole.replace(",", "")), unit, units), (int(part or 0), cent, cents)]
    return (
        " and ".join(f"{count:,} {one if count == 1 else many}" for count, one, many in counts if count)
        or f"0 {units}"
    )


def _time(found: regex.Match[str]) -> str:
    hours, minutes = int(found[1]), int(found[2])
    sharp = "" if found[3] else "o'clock" if 0 < hours <= 12 else "hundred"
    return f"{num2words(hours)} {'oh ' * (0 < minutes < 10)}{num2words(minutes) if minutes else sharp} "[
        : None if found[3] else -1
    ]


def _years(found: regex.Match[str]) -> str:
    if not (found[2] or found[3]) and _COUNTS.match(found.string, found.end()):
        return found[0]
    said = " to ".join(num2words(int(year), to="year") for year in found.groups()[:2] if year)
    return regex.sub("y$", "ie", said) + "s" if found[3] else said


def _numeral(found: regex.Match[str]) -> str:
    """After a name, a lone letter is a numeral only where that name is known to take one."""
    word, number = found[1].strip(), _ROMAN.get(found[2])
    monarch = _MONARCHS.fullmatch(word)
    if not number or not (len(found[2]) > 1 or monarch or _COUNTED.fullmatch(word.title())):
        return found[0]
    said = f"the {num2words(number, to='ordinal')}" if monarch else num2words(number)
    return f"{'World War' if word == 'WW' else word} {said}"
