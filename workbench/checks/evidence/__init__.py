"""The searches and statistics that the checks draw on. None of them is a check itself."""
