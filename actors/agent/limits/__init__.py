"""What holds back or stops an agent of either engine: money, providers, circles and time."""
