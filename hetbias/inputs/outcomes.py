"""An outcome with two levels, and which of them is the event."""

import pandas as pd

from hetbias.arrays import FloatArray
from hetbias.checks import InputError
from hetbias.inputs import columns
from hetbias.inputs.columns import key_of


def binary(cells: pd.Series, codes: pd.Series, mark: str, event: object) -> tuple[FloatArray, str]:
    """1 for the event and 0 otherwise, and the event's label.

    `codes` is what the file stores for `cells`, which differs if the values are labelled.
    """
    positions, texts = columns.distinct(cells)
    keys = [None if text.casefold() in columns.MISSING else key_of(text, mark) for text in texts]
    levels = {key: text for key, text in reversed(list(zip(keys, texts, strict=True))) if key}
    shown = sorted(levels.values())
    listed = ", ".join(map(repr, shown[:8])) + ", …" * (len(shown) > 8)
    if len(levels) > 2:
        raise InputError(
            f"The outcome {cells.name} must have two levels, and has {len(levels):,}: {listed}. "
            "If it is a count or a proportion, give the totals with trials= (or --trials). Name "
            "any code for a missing value with missing= (or --missing)."
        )
    if len(levels) < 2:
        raise InputError(f"The outcome {cells.name} is constant ({listed or 'always missing'}).")
    stored = texts if codes is cells else columns.distinct(codes)[1]
    by_code = {key_of(code, mark): key for code, key in zip(stored, keys, strict=True) if key}
    if event is None:
        usual = [("0.0", "1.0"), *columns.ANSWERS]
        answers = [yes for named in (levels, by_code) for no, yes in usual if {no, yes} == {*named}]
        if not answers:
            raise InputError(
                f"The outcome {cells.name} has the levels {listed}. Say which is the event with "
                "event= (or --event)."
            )
        event = answers[0]
    chosen = key_of(event, ".")
    chosen = chosen if chosen in levels else by_code.get(chosen, "")
    if not chosen:
        raise InputError(f"The event {event!r} is not a level of {cells.name}: {listed}.")
    return columns.spread(positions, [key and float(key == chosen) for key in keys]), levels[chosen]
