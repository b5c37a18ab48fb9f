"""What the commands do, from files to a summary. Nothing here prints."""
