"""Files and folders on disk: safe writes, locks, logs and the ledger."""
