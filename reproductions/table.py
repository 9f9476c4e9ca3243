"""Print every claim as one table. If a page is named last, put table and figures there."""

import json
import re
import shutil
import sys
from pathlib import Path

from reproductions.harness import Claim

_TABLE = re.compile(r"(?<=<!-- claims -->\n).*(?=<!-- end of claims -->)", re.DOTALL)


def table(results: list[Path]) -> str:
    claims = [Claim(**row) for path in results for row in json.loads(path.read_bytes())]
    header = ["| Quantity | Source | Ours | Verdict |", "|---|---|---|---|"]
    return "\n".join([*header, *(claim.row() for claim in claims), ""])


def publish(results: list[Path], page: Path) -> None:
    text = _TABLE.sub(lambda _: table(results), page.read_text(encoding="utf-8"))
    page.write_text(text, encoding="utf-8")
    for figure in results[0].parent.glob("*.png"):
        shutil.copy(figure, page.parent / "figures")


if __name__ == "__main__":
    paths = [Path(name) for name in sys.argv[1:]]
    if paths[-1].suffix == ".md":
        publish(paths[:-1], paths[-1])
    else:
        print(table(paths), end="")
