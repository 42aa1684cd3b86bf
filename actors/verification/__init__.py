"""Checks a pull request's head and its merge result, and tells the host what they showed.

An actor gets a `Subject` from `subjects`, has the checker verify it with `checking`, and has
`statuses` post the result.
"""
