"""A session's folder: whose each change is, and how it is landed and committed."""
