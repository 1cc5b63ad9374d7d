"""Write nodes.csv and edges.csv: an invented library, in which a few books have a genre.

books.csv has the same books with no genre at all.

python examples/make_library.py [FOLDER]
"""

import csv
import random
import sys
from pathlib import Path

WORDS = {
    "crime": ["alibi", "detective", "heist", "motive", "verdict", "witness"],
    "fantasy": ["dragon", "enchanted", "kingdom", "prophecy", "quest", "sorcerer"],
    "science": ["atom", "cell", "experiment", "galaxy", "proof", "theory"],
}
PAGES = {"crime": 310, "fantasy": 450, "science": 360}
BOOKS, LABELLED, LOANS = 600, 60, 1500


def write_library(folder: Path) -> dict[str, str]:
    """Write the three files, and return every book's true genre."""
    draw = random.Random(0)
    genres = {f"B{number:03}": list(WORDS)[number % 3] for number in range(BOOKS)}
    shelves = {genre: [book for book in genres if genres[book] == genre] for genre in WORDS}

    def mostly(genre: str, share: float) -> str:
        return genre if draw.random() < share else draw.choice(list(WORDS))

    books: list[list[object]] = [["id", "blurb", "pages", "binding", "genre"]]
    for number, (book, genre) in enumerate(genres.items()):
        blurb = " ".join(draw.choice(WORDS[mostly(genre, 0.3)]) for _ in range(6))
        pages = max(40, round(draw.gauss(PAGES[genre], 120))) if draw.random() < 0.9 else ""
        binding = draw.choice(["hardback", "paperback"])
        books.append([book, blurb, pages, binding, genre if number < LABELLED else ""])
    loans: list[list[object]] = [["source", "target", "weight"]]
    for book in draw.choices(list(genres), k=LOANS):
        loans.append([book, draw.choice(shelves[mostly(genres[book], 0.65)]), draw.randint(1, 3)])

    folder.mkdir(parents=True, exist_ok=True)
    unlabelled = [book[:-1] for book in books]
    for name, rows in ("nodes.csv", books), ("books.csv", unlabelled), ("edges.csv", loans):
        with (folder / name).open("x", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows(rows)
    return genres


if __name__ == "__main__":
    write_library(Path(sys.argv[1] if len(sys.argv) > 1 else "."))
