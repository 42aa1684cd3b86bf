"""The only code that moves a session's branch or the default branch."""
