"""Queued requests and parked waits: their facts, messages, order and view."""
