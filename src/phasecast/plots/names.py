"""What a signal is called in words and figures. It needs no matplotlib."""


def signal_name(name: object) -> str:
    """A column without a header is known by its number, which alone would read as a value."""
    return f"column {name}" if str(name).isdigit() else str(name)
