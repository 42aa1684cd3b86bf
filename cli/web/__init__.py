"""`dus web`: the board and the cards in a browser. Like any client, it decides nothing."""
