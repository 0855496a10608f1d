"""`foldboost report`, once the executable has read its options."""

from foldboost._report import report


def main(words: list[str]) -> None:
    folder, out, threshold = words
    print(report(folder, out or None, threshold=float(threshold) if threshold else None))
