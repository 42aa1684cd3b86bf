"""What workers are told about numbers that other tracks may want too."""

PLACEHOLDER_RULE = (
    "Never pick the next number for a decision: write the log's prefix and a word in capitals "
    "that the project does not use yet (D-EXPORT, ADR-EXPORT) at the start of its heading and "
    "wherever you refer to it, and name a new file in a numbered folder XXXX-title.md. "
    "Create a migration with the project's own tool and keep the number that it gives, or take "
    "the next free one, with a name that says what it does. "
    "When your track lands, Duscode gives out the real numbers and updates file names, "
    "references and each migration's parent."
)
