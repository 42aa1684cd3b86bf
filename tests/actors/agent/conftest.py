from tests.support.agents import studio

__all__ = ["studio"]
