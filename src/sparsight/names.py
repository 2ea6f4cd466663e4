"""Class names as people type them."""


def class_key(name: str) -> str:
    """Names that differ only in case or spacing are one class."""
    return " ".join(name.split()).casefold()
