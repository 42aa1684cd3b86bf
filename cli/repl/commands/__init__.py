"""The `/` commands, and the dialogs that they open."""
