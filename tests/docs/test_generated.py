from docs.generate import pages


def test_the_generated_pages_are_up_to_date():
    stale = [path.name for path, text in pages().items() if path.read_text("utf-8") != text]
    assert not stale, "Run `make docs`."
