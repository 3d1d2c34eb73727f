"""The one error that nearkin raises for a mistake in what it was given."""


class InputError(ValueError):
    """Something is wrong with the data or a setting. The message is one line: where, what, and the mend."""
