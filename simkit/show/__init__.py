"""Terminal tables, charts and the HTML page."""
