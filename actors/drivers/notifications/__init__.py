"""Sends text to the owner's desktop, chat or email."""
