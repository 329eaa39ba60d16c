import sys
from importlib import import_module

LOOP = """
from specsim.core.compiled import compiled
from my_counter import step

@compiled
def loop(): return step()
"""
COUNTER = """
from specsim.core.compiled import inlined

@inlined
def step(): return {}
"""


def test_the_cache_follows_a_change_in_another_file(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "my_loop.py").write_text(LOOP)
    for step, cached in [(1, 1), (1, 1), (20, 2)]:
        (tmp_path / "my_counter.py").write_text(COUNTER.format(step))
        answer = import_module("my_loop").loop()
        del sys.modules["my_loop"], sys.modules["my_counter"]
        assert answer == step
        assert len(list(tmp_path.rglob("*.nbc"))) == cached
