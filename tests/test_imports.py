"""No files import one another in a circle, even inside functions or for type checking.

import-linter's `acyclic_siblings` would forbid more: that two folders use each other's files.
"""

import grimp
import networkx as nx


def circles(package):
    imports = grimp.build_graph(package, cache_dir=None)
    graph = nx.DiGraph({m: imports.find_modules_directly_imported_by(m) for m in imports.modules})
    return [sorted(group) for group in nx.strongly_connected_components(graph) if len(group) > 1]


def test_the_package_has_no_circle():
    assert circles("specsim") == []


def test_a_circle_through_a_function_and_a_type_is_found(tmp_path, monkeypatch):
    sources = {
        "__init__": "",
        "a": "import circular.b",
        "b": "def later():\n    from circular import c",
        "c": "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    from circular.a import A",
        "outside": "import circular.a",
    }
    (tmp_path / "circular").mkdir()
    for name, source in sources.items():
        (tmp_path / "circular" / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    assert circles("circular") == [["circular.a", "circular.b", "circular.c"]]
