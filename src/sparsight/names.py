"""Names as people type them."""

import unicodedata


def class_key(name: str) -> str:
    """Names that differ only in case, spacing or the way that a letter is encoded are the same."""
    return " ".join(unicodedata.normalize("NFKC", name).replace("\0", "").split()).casefold()
