"""What the owner is asked and told: cards, notices, reminders and reviews."""
