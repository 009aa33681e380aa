"""What a column's cells mean: numbers, categories or ids."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NoReturn, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hetbias.arrays import FloatArray
from hetbias.checks import InputError
from hetbias.inputs import bands, numerals
from hetbias.inputs.numerals import Convention

ANSWERS = [("no", "yes"), ("n", "y"), ("false", "true"), ("f", "t")]
_SHORT_WORDS = {"m", "ja", "si", "sí", *(word for pair in ANSWERS for word in pair)}
_MAX_CODED_LEVELS = 12
MISSING = {token.casefold() for token in numerals.MISSING}
_SPREADSHEET_ERROR = re.compile(r"^(#[^\s#]+[!?]|#{3,}|Err:\d{3})$", re.MULTILINE)

Values: TypeAlias = FloatArray | pd.Categorical


def covariate(column: pd.Series, decimal: Convention, categorical: bool = False) -> Values:
    """Floats, or a Categorical. Numbers never turn into categories unless `categorical` is set."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels = column.cat.categories
        if levels.inferred_type == "string":
            texts, codes = list(map(text_of, levels)), column.cat.codes.to_numpy(np.int64)
            _refuse_spreadsheet_errors(column, map(text_of, column.dropna().unique()))
            return _categories(column, codes, texts, keep_case=True, keep_order=True)
        if not levels.inferred_type.startswith("mixed"):
            return column.array
    if pd.api.types.is_numeric_dtype(column):
        values = column.to_numpy(float)
        if np.isinf(values).any():
            refuse(column, column[np.isinf(values)].iloc[0], "is infinite.")
        return values
    codes, texts = distinct(column)
    present = [text for text in texts if text.casefold() not in MISSING]
    if {text.casefold() for text in present} <= {"true", "false"}:
        return spread(codes, [{"true": 1, "false": 0}.get(t.casefold()) for t in texts])
    words = [text for text in present if not numerals.is_number(text)]
    if not words:
        numbers = _numbers(column, texts, decimal)
        # As codes, 250.1 and 250.10 are two diagnoses.
        if not categorical or len(set(numbers) - {None}) == len(set(present)):
            return spread(codes, numbers)
    if bands.are_bands(present):
        banded = _categories(column, codes, texts, keep_case=True)
        return banded.reorder_categories(sorted(banded.categories, key=bands.limits))
    coded = len(words) > _MAX_CODED_LEVELS and all(re.match(r"\W*\d", word) for word in words)
    if not categorical and (len(words) < len(present) or coded):
        refuse(
            column,
            words[0],
            "is not a number. Write plain numbers, name any code for a missing value with "
            f"missing= (or --missing), or use C({column.name}) if these are categories.",
        )
    return _categories(column, codes, texts, keep_case=categorical)


def quantity(column: pd.Series, decimal: Convention) -> FloatArray:
    """Floats, for a column that cannot be a category."""
    values = covariate(column, decimal)
    if isinstance(values, pd.Categorical):
        raise InputError(f"{column.name} must hold numbers, not {values.dropna()[0]!r}.")
    return values.copy()


def ids(column: pd.Series, keep_case: bool = False) -> NDArray[Any]:
    """Labels that are equal only if they are written alike, stray spaces aside."""
    if pd.api.types.is_float_dtype(column):
        digits = np.finfo(getattr(column.dtype, "numpy_dtype", column.dtype)).nmant + 1
        for value in column[column.abs() > 2**digits]:
            refuse(column, value, "has lost digits. Store ids as text or whole numbers.")
    if pd.api.types.is_numeric_dtype(column):
        # Among floats, as a gap in nullable integers would make them, long ids would merge.
        return column.to_numpy(None if isinstance(column.dtype, np.dtype) else object)
    codes, texts = distinct(column)
    if rounded := re.search(r"^\d[.,]\d+[eE]\+(1\d|[2-9]\d)$", "\n".join(texts), re.MULTILINE):
        refuse(column, rounded[0], "is an id that a spreadsheet has rounded. Store ids as text.")
    if not keep_case and len({text.casefold() for text in texts}) < len(set(texts)):
        for folded, spellings in _by_case(texts).items():
            if len(spellings) > 1 and folded not in MISSING:
                _refuse_twins(column, spellings)
    labels = [None if text.casefold() in MISSING else text for text in texts]
    return np.array([*labels, None], dtype=object)[codes]


def distinct(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each row's code (−1 if blank), and each code's text."""
    codes, values = pd.factorize(column.array)
    texts = [text_of(value) for value in values.tolist()]
    _refuse_spreadsheet_errors(column, texts)
    return codes, texts


def text_of(value: object) -> str:
    """A cell as text, less the differences that no one can see."""
    whole = isinstance(value, float) and value.is_integer() and abs(value) <= 2**53
    return f"{value:.0f}" if whole else unicodedata.normalize("NFC", " ".join(str(value).split()))


def key_of(value: object, mark: str) -> str:
    """One spelling for each word, whatever its case, and for each number."""
    text = text_of(value).casefold()
    number = {"true": 1.0, "false": 0.0}.get(text, numerals.parse(text, mark))
    return text if number is None else str(number)


def as_number(value: object) -> str:
    """`text_of`, with one spelling for each number: 007, 7 and 7.0 are all 7."""
    return re.sub(r"^0*(\d+?)(\.0*)?$", r"\1", text_of(value))


def spread(codes: np.ndarray, values: list[object]) -> FloatArray:
    return np.array([*values, None], dtype=float).take(codes)


def _numbers(column: pd.Series, texts: list[str], decimal: Convention) -> list[object]:
    telling = numerals.decimal_mark(texts)
    mark, doubtful = telling or decimal.mark, "" if telling else decimal.doubtful
    values: list[object] = []
    for text in texts:
        value = numerals.parse(text, mark)
        if text.casefold() not in MISSING:
            if value is None:
                refuse(column, text, f"does not use {mark!r} for decimals, as other cells do.")
            if doubtful and doubtful in text:
                refuse(column, text, "could be decimals or thousands. Say with --decimal . or ,")
        values.append(value)
    return values


def _categories(
    column: pd.Series,
    codes: np.ndarray,
    texts: list[str],
    keep_case: bool,
    keep_order: bool = False,
) -> pd.Categorical:
    """Words that differ only in case are one level, under their commonest spelling."""
    frequency: dict[str, int] = defaultdict(int)
    for text, count in zip(
        texts, np.bincount(codes + 1, minlength=len(texts) + 1)[1:], strict=True
    ):
        frequency[text] += count
    level: dict[str, str | None] = {}
    for folded, spellings in _by_case(texts).items():
        # AA, Aa and aa are three genotypes.
        may_be_codes = len(folded) <= 2 and folded not in _SHORT_WORDS
        if folded in MISSING:
            level |= dict.fromkeys(spellings)
        elif not may_be_codes:
            level |= dict.fromkeys(spellings, max(spellings, key=frequency.__getitem__))
        elif len(spellings) > 1 and not keep_case:
            _refuse_twins(column, spellings)
    labels = [level.get(text, text) for text in texts]
    others = set(filter(None, labels)) - {"NO"}
    if "NA" in texts and all(re.fullmatch("[A-Z]{2}", label) for label in others):
        if not keep_order:
            refuse(column, "NA", "could be a code or missing. Rename it, or leave it blank.")
        labels[texts.index("NA")] = "NA"  # a Categorical has its own way to say missing
    order = list(dict.fromkeys(filter(None, labels))) if keep_order else None
    return pd.Categorical([*labels, None], order)[codes]


def _by_case(texts: Iterable[str]) -> dict[str, list[str]]:
    spellings = defaultdict(list)
    for text in dict.fromkeys(texts):
        spellings[text.casefold()].append(text)
    return spellings


def _refuse_spreadsheet_errors(column: pd.Series, texts: Iterable[str]) -> None:
    if error := _SPREADSHEET_ERROR.search("\n".join(texts)):
        refuse(column, error[0], "is a spreadsheet's error. Mend it, or leave it blank.")


def _refuse_twins(column: pd.Series, spellings: list[str]) -> NoReturn:
    refuse(
        column,
        spellings[1],
        f"differs from {spellings[0]!r} only in case. Spell them alike, or write C({column.name}) "
        "to keep them apart.",
    )


def refuse(column: pd.Series, value: object, problem: str) -> NoReturn:
    row = next(row for row, cell in column.items() if text_of(cell) == text_of(value))
    raise InputError(f"Column {column.name}, row {row}: {text_of(value)!r} {problem}")
