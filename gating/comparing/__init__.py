"""Whether one version of a filter is worse than another, or than its baseline."""
