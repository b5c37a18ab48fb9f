"""From a result to one `Summary`, and from that to text, JSON and HTML."""
