"""Options that take whole numbers."""

from collections.abc import Sequence
from decimal import Decimal, InvalidOperation
from typing import get_args

from cyclopts import App, ArgumentCollection

from phasecast.base.errors import InputError

_MOST_DIGITS = 100  # far beyond any count or seed, and short of where cyclopts overflows


def refuse_fractions(app: App, commands: Sequence[str], arguments: ArgumentCollection) -> None:
    """cyclopts would round 2.7 to 3. As the app's `config`, this sees the words of every option before it does."""
    for argument in arguments:
        types = {argument.hint, *get_args(argument.hint)}
        for token in argument.tokens if int in types and float not in types else ():
            try:
                number = Decimal(token.value)
            except InvalidOperation:  # cyclopts says what is wrong with a word
                continue
            if not number.is_finite() or number != number.to_integral_value():
                raise InputError(f"{argument.name} must be a whole number, not {token.value}.")
            if number.adjusted() >= _MOST_DIGITS:
                raise InputError(f"{argument.name} is too large: {token.value}.")
