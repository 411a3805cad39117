"""What goes wrong with the names of samples and genes."""

import re
from collections import Counter
from collections.abc import Collection, Iterable

from genoml_fast.errors import quoted, warn
from genoml_fast.labels import named

# The months that gene symbols turn into, in English and some other languages.
_MONTH = (
    "(jan|feb|fév|mar|mär|mrz|mrt|apr|avr|abr|may|jun|jul|aug|ago"
    "|sep|set|oct|okt|out|nov|dec|déc|dez|dic)[a-z]{0,6}"
)
_DATE = re.compile(
    rf"\d\d?\.?[-/ ]?{_MONTH}\.?([-/ ]\d{{2,4}})?|{_MONTH}\.?[-/ ]\d{{1,4}}"
    r"|(\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./](\d\d|\d{4}))([ T][\d:.]+)?"
    r"|\d[.,]\d+E\+\d+",  # RIKEN's 2310009E13
    re.IGNORECASE,
)
_SERIAL_DAY = re.compile(r"(3[6-9]|4\d)\d{3}")


def repeated(names: Iterable[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def spreadsheet_dates(genes: Collection[str]) -> list[str]:
    """A date may also show as its serial day, which stands out unless the ids are numbers."""
    numbered = [gene for gene in genes if gene[:1].isdecimal() or "-" in gene or " " in gene]
    dates = [gene for gene in numbered if _DATE.fullmatch(gene)]
    whole = [gene for gene in numbered if gene.isdecimal()]
    days = list(filter(_SERIAL_DAY.fullmatch, whole))
    return dates + (days if len(days) == len(whole) < len(genes) / 2 else [])


def check_genes(origin: str, genes: Collection[str]) -> None:
    if dates := spreadsheet_dates(genes):
        warn(
            f"{origin}: a spreadsheet seems to have changed {len(dates)} gene names, such as "
            f"MARCH1 or SEPT2, into {named(dates, 30)}. "
            "They are kept as they are, so they will not match other lists; export the names as "
            "text"
        )
    if twice := repeated(genes):
        warn(f"{origin}: {len(twice)} of the genes have more than one row: {named(twice)}")


def likely_cause(names: Iterable[str], others: Iterable[str]) -> str:
    """Why two lists of names that should match do not, if that shows."""

    def plain(name: str) -> str:
        return re.sub(
            r"^x(?=\d)|[\W_]|(?<!\d)0+(?=\d)",
            "",
            re.sub(r"^x(?=\d)|\.(cel|bam)(\.gz)?$", "", name.lower()),
        )

    known = {plain(other): other for other in others}
    for name in names:
        if other := known.get(plain(name)):
            return f" (is {quoted(name)} the same as {quoted(other)}?)"
    return ""
