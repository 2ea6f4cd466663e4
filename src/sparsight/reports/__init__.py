"""Pages for people to read. Each is one HTML file that needs nothing else, and in which users' text stays text."""
