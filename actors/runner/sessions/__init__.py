"""A session's runs, Dus's own edits in them, and the plan card."""
