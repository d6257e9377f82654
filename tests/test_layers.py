import ast
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import calmmm


def test_imports_run_one_way():
    root, imports = Path(calmmm.__file__).parent, defaultdict(set)
    for path in root.rglob("*.py"):
        part = path.relative_to(root).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("calmmm"):
                parts = node.module.split(".")[1:2] or [alias.name for alias in node.names]
                imports[part] |= set(parts) - {part}
    order = list(TopologicalSorter(imports).static_order())
    assert order.index("data") < order.index("model") < order.index("analysis") < order.index("cli")
