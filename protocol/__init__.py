"""What every part of Duscode agrees on: values, messages, views and the bus client."""
