"""Stands in for you in the tutorial: fills in the true genres of the invented library's books.

python examples/librarian.py to_label.csv
"""

import sys

import pandas as pd
from make_library import WORDS

if __name__ == "__main__":
    table = pd.read_csv(sys.argv[1])
    table["genre"] = [list(WORDS)[int(book[1:]) % len(WORDS)] for book in table.id]
    table.to_csv(sys.argv[1], index=False)
