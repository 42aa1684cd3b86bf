from duscode.actors.drivers.copies import ignored
from duscode.protocol.scope import Scope
from tests.support.shells import Site, write


def test_caches_do_not_count_towards_the_limit_of_what_is_rescued(tmp_path, monkeypatch):
    monkeypatch.setattr(ignored, "MOST_FILES", 2)
    sources = {f"{name}/m.py": "" for name in "abc"}
    copy = Site(tmp_path, sources | {".gitignore": "__pycache__/\n*.csv\n"}).copy()
    write(copy.path, {f"{name}/__pycache__/m.pyc": "" for name in "abc"} | {"a/data.csv": "1"})
    assert ignored.rescue(copy, Scope(("**",)), tmp_path / "saved") == (["a/data.csv"], [])


def test_a_folder_full_of_build_output_costs_no_other_folder_its_files(tmp_path, monkeypatch):
    monkeypatch.setattr(ignored, "MOST_FILES", 2)
    copy = Site(tmp_path, {"src/m.c": "", ".gitignore": "*.o\n*.csv\n"}).copy()
    write(copy.path, {f"src/{name}.o": "" for name in "abc"} | {"table.csv": "1"})
    assert ignored.rescue(copy, Scope(("**",)), tmp_path / "saved") == (["table.csv"], ["src/*.o"])


def test_what_is_past_a_limit_is_named_unless_it_is_out_of_scope(tmp_path, monkeypatch):
    monkeypatch.setattr(ignored, "MOST_FILES", 4)
    monkeypatch.setattr(ignored, "MOST_BYTES", 5)
    copy = Site(tmp_path, {".gitignore": "*.csv\nmany/\nout/\n"}).copy()
    write(copy.path, {name: "" for n in "abcde" for name in (f"many/{n}.csv", f"out/{n}.o")})
    write(copy.path, {"big.csv": "123456", "out/r.csv": "1"})
    rescued = ignored.rescue(copy, Scope(("**/*.csv",)), tmp_path / "saved")
    assert rescued == (["out/r.csv"], ["big.csv", "many/"])


def test_files_out_of_scope_cost_those_beside_them_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(ignored, "MOST_FILES", 2)
    copy = Site(tmp_path, {"src/m.c": "", ".gitignore": "*.o\n*.csv\n"}).copy()
    write(copy.path, {f"src/{name}.o": "" for name in "abc"} | {"src/table.csv": "1"})
    assert ignored.rescue(copy, Scope(("**/*.csv",)), tmp_path / "saved") == (["src/table.csv"], [])


def test_a_folder_whose_files_are_all_kept_is_not_named_as_lost(tmp_path, monkeypatch):
    monkeypatch.setattr(ignored, "MOST_BYTES", 5)
    copy = Site(tmp_path, {".gitignore": "*.csv\n"}).copy()
    write(copy.path, {"d/a.csv": "123", "d/b.csv": "123"})
    assert ignored.rescue(copy, Scope(("**",)), tmp_path / "saved") == (["d/a.csv", "d/b.csv"], [])
