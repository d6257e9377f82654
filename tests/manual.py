"""Finding and running the examples in the manual and in docstrings."""

import inspect
import re
import textwrap
from pathlib import Path

import calmmm as cm

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def run_python(page):
    names = {}
    for block in blocks(page, "python"):
        exec(block, names)
    assert names["cm"] is cm
    return names


def example(documented):
    (block,) = re.findall(r"Example:\n *```python\n(.*?) *```", inspect.getdoc(documented), re.S)
    return textwrap.dedent(block)
