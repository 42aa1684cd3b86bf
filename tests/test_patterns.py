import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_no_pattern_has_a_possessive_group():
    """Before 3.11.5 Python matches `(?:…)*+` wrongly. An atomic group, `(?>(?:…)*)`, is safe."""
    possessive = re.compile(r"(?<!\\)\)(?:[*+?]|\{[\d,]+\})\+")
    folders = (ROOT / name for name in ("protocol", "supervisor", "actors", "cli"))
    sources = [path for folder in folders for path in folder.rglob("*.py")]
    assert sources
    assert [path for path in sources if possessive.search(path.read_text())] == []
