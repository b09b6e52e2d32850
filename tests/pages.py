"""The READMEs and the manual, followed as a reader would."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parent.parent
PAGES = [
    p.relative_to(ROOT) for p in (*ROOT.glob("README*.md"), *sorted(ROOT.glob("docs/**/*.md")))
]


def steps(page):
    """Yield each block of Python, or a block's commands, with any output that is shown after it."""
    text = (ROOT / page).read_text("utf-8")
    block = r"^```(sh|python)\n(.*?)^```\n(?:\n```\n(.*?)^```)?"
    for language, code, shown in re.findall(block, text, re.DOTALL | re.MULTILINE):
        lines = (shlex.split(line, comments=True) for line in code.splitlines())
        commands = language == "sh" and [words[1:] for words in lines if words[:1] == ["hanka"]]
        if commands or language == "python":
            yield commands or code, shown
