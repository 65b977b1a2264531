"""Results as the manual shows them."""

from collections.abc import Iterable, Mapping


def print_table(rows: Iterable[Mapping[str, object]]) -> None:
    """Markdown, a row at a time, so that a long run shows its progress."""
    for number, row in enumerate(rows):
        lines = [row.values()] if number else [row, ["---"] * len(row), row.values()]
        for cells in lines:
            print(f"| {' | '.join(map(str, cells))} |", flush=True)
    print()
