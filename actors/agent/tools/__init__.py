"""The agents' tools, declared as data. Nothing here knows a model library but `dispatch`."""
